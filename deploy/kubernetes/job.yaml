# One load test from inside the cluster, by the workers of workers.yaml. See docs/deploy.md.
apiVersion: batch/v1
kind: Job
metadata:
  generateName: brunt-test-
  labels: {app: brunt-test}
spec:
  # A missed SLO is an answer, so don't load the service again.
  backoffLimit: 0
  activeDeadlineSeconds: 900
  ttlSecondsAfterFinished: 86400
  template:
    metadata:
      labels: {app: brunt-test}
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: brunt
          image: registry.example/brunt:latest
          # Without --workers, this pod sends the load itself, and needs neither NATS nor its Secret.
          command:
            - brunt
            - run
            - http://api:8080/
            - --workers=3
            - --rate=1k
            - --duration=1m
            - --slo=p99<100ms,errors<1%
            - --abort-on=errors>20%
            - --mark
          env:
            - name: TOKEN
              valueFrom:
                secretKeyRef: {name: brunt-nats, key: token, optional: true}
            - {name: BRUNT_NATS, value: "nats://$(TOKEN)@brunt-nats:4222"}
            - {name: BRUNT_STORE, value: /runs/brunt}
          resources:
            requests: {cpu: "1", memory: 1Gi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: runs, mountPath: /runs}
      volumes:
        # The summary is in the pod's log. To keep the run and its profiles, put a claim here.
        - name: runs
          emptyDir: {sizeLimit: 1Gi}
