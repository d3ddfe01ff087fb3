# Three load workers, and a NATS server for them. It needs the Secret `brunt-nats`: see docs/deploy.md.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: brunt-worker
spec:
  replicas: 3
  selector:
    matchLabels: {app: brunt-worker}
  template:
    metadata:
      labels: {app: brunt-worker}
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app: brunt-worker}
      containers:
        - name: worker
          image: registry.example/brunt:latest
          # These are the only hosts that it will load.
          command: [brunt, worker, --allow, api, --allow, brunt-gateway]
          env:
            - name: TOKEN
              valueFrom:
                secretKeyRef: {name: brunt-nats, key: token}
            - {name: BRUNT_NATS, value: "nats://$(TOKEN)@brunt-nats:4222"}
          resources:
            # No CPU limit, since a throttled worker sends late and makes its step inconclusive.
            requests: {cpu: "2", memory: 1Gi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: brunt-nats
spec:
  replicas: 1
  selector:
    matchLabels: {app: brunt-nats}
  # Two servers at once would not know of each other.
  strategy: {type: Recreate}
  template:
    metadata:
      labels: {app: brunt-nats}
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: nats
          image: nats:2
          args: [--auth, $(TOKEN)]
          env:
            - name: TOKEN
              valueFrom:
                secretKeyRef: {name: brunt-nats, key: token}
          ports:
            - {name: client, containerPort: 4222}
          resources:
            requests: {cpu: 500m, memory: 512Mi}
            limits: {memory: 512Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
---
apiVersion: v1
kind: Service
metadata:
  name: brunt-nats
spec:
  selector: {app: brunt-nats}
  ports:
    - {name: client, port: 4222, targetPort: client}
