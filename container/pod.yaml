# For `podman kube play` or Kubernetes. Set the vault's path and, for each 1000, the ids of its owner.
# Run one pod for a vault: a second runner with its own state stops and asks to take over.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: vaultrun-state
  # Podman's counterpart of fsGroup.
  annotations:
    volume.podman.io/uid: "1000"
    volume.podman.io/gid: "1000"
spec:
  # SQLite needs a local disk or block storage, not NFS.
  accessModes: [ReadWriteOnce]
  resources:
    requests:
      storage: 1Gi
---
apiVersion: v1
kind: Pod
metadata:
  name: vaultrun
spec:
  restartPolicy: Always
  automountServiceAccountToken: false
  terminationGracePeriodSeconds: 60
  securityContext:
    fsGroup: 1000
    fsGroupChangePolicy: OnRootMismatch
  containers:
    - name: vaultrun
      image: localhost/vaultrun:latest
      imagePullPolicy: IfNotPresent
      env:
        - name: TZ
          value: Europe/Berlin
      # VAULTRUN_VAULT_NAME, VAULTRUN_MODEL and the provider's key.
      envFrom:
        - secretRef:
            name: vaultrun
            optional: true
      securityContext:
        runAsUser: 1000
        runAsGroup: 1000
        readOnlyRootFilesystem: true
        allowPrivilegeEscalation: false
        capabilities:
          drop: [ALL]
      resources:
        limits:
          memory: 256Mi
      # For Kubernetes only: Podman 4 runs a probe through a shell, and the image has none.
      # livenessProbe:
      #   exec: {command: [vaultrun, health]}
      #   initialDelaySeconds: 60
      #   periodSeconds: 300
      #   timeoutSeconds: 20
      volumeMounts:
        - {name: vault, mountPath: /vault}
        - {name: state, mountPath: /state}
  volumes:
    - name: vault
      hostPath:
        path: /srv/vault
        type: Directory
    - name: state
      persistentVolumeClaim:
        claimName: vaultrun-state
