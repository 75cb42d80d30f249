# The real ntfy server on loopback, with its cache and attachments.
conda_install ntfy ntfy=2.21
export VAULTRUN_TEST_NTFY="http://127.0.0.1:$(free_port)"
in_background "$CI_SCRATCH/ntfy.log" "$CI_TOOLS/ntfy/bin/ntfy" serve \
    --listen-http "${VAULTRUN_TEST_NTFY#http://}" --base-url "$VAULTRUN_TEST_NTFY" \
    --cache-file "$CI_SCRATCH/ntfy.db" --attachment-cache-dir "$CI_SCRATCH/ntfy-files" \
    --keepalive-interval 5s --visitor-request-limit-exempt-hosts 127.0.0.1
for _ in {1..300}; do
    (: <>"/dev/tcp/127.0.0.1/${VAULTRUN_TEST_NTFY##*:}") 2>/dev/null && break
    sleep 0.1
done
