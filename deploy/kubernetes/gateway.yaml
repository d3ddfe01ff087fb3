# brunt-gateway in front of the Service `api`. See docs/deploy.md.
apiVersion: v1
kind: ConfigMap
metadata:
  name: brunt-gateway
data:
  gateway.yaml: |
    listen:
      - address: :8080
    admin: 0.0.0.0:9901        # for the kubelet and Prometheus; it is not in the Service
    probe: 127.0.0.1:6060      # for `brunt diagnose`, through a port-forward
    upstreams:
      api:
        # With a headless Service, each pod has its own connections and health.
        servers: [http://api:8080]
        timeout: 5s
    routes:
      - match: /
        upstream: api
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: brunt-gateway
spec:
  replicas: 2
  selector:
    matchLabels: {app: brunt-gateway}
  strategy:
    rollingUpdate: {maxUnavailable: 0}
  template:
    metadata:
      labels: {app: brunt-gateway}
    spec:
      automountServiceAccountToken: false
      # The pause below, limits.drain, and a margin.
      terminationGracePeriodSeconds: 35
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app: brunt-gateway}
      containers:
        - name: gateway
          image: registry.example/brunt:latest
          command: [brunt-gateway, --config, /etc/brunt/gateway.yaml]
          ports:
            - {name: http, containerPort: 8080}
            - {name: admin, containerPort: 9901}
          readinessProbe:
            httpGet: {path: /healthz, port: admin}
            periodSeconds: 2
          lifecycle:
            # SIGTERM closes the listeners, so first let the nodes stop sending to this pod.
            preStop:
              sleep: {seconds: 5}
          resources:
            # No CPU limit, since throttling would add to every request's latency.
            requests: {cpu: "1", memory: 512Mi}
            limits: {memory: 512Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/brunt, readOnly: true}
      volumes:
        - name: config
          configMap: {name: brunt-gateway}
---
apiVersion: v1
kind: Service
metadata:
  name: brunt-gateway
spec:
  selector: {app: brunt-gateway}
  ports:
    - {name: http, port: 80, targetPort: http}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: brunt-gateway
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app: brunt-gateway}
