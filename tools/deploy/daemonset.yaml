apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: pybpftrace
  labels:
    app.kubernetes.io/name: pybpftrace
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: pybpftrace
  template:
    metadata:
      labels:
        app.kubernetes.io/name: pybpftrace
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "9464"
    spec:
      # It sees the node's processes, and through process 1 the runtime's names for them.
      hostPID: true
      automountServiceAccountToken: false
      nodeSelector:
        kubernetes.io/os: linux
        kubernetes.io/arch: amd64
      tolerations:
        - operator: Exists
      containers:
        - name: pybpftrace
          image: pybpftrace:latest # as you have built and pushed it
          args: ["--all", "--listen", "0.0.0.0:9464", "-o", "/dev/null"]
          ports:
            - name: metrics
              containerPort: 9464
          livenessProbe:
            httpGet:
              path: /healthz
              port: metrics
            initialDelaySeconds: 30
          resources:
            requests:
              cpu: 20m
              memory: 128Mi
            limits:
              memory: 1Gi
          securityContext:
            runAsUser: 0
            readOnlyRootFilesystem: true
            # The default profile forbids mounting tracefs, and reading other containers.
            appArmorProfile:
              type: Unconfined
            capabilities:
              drop: ["ALL"]
              add: ["SYS_ADMIN", "SYS_PTRACE", "DAC_READ_SEARCH"]
