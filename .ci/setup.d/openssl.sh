# The TLS test makes its own certificate.
apt_install openssl
