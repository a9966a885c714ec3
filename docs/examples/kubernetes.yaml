# Kubernetes spreads the pods over machines, and 3pm runs the processes in each.
# The image is yours: see docs/containers.md.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: api
spec:
  replicas: 3
  selector:
    matchLabels: {app: api}
  template:
    metadata:
      labels: {app: api}
    spec:
      # Longer than the apps' kill_timeout, or they are killed as they stop.
      terminationGracePeriodSeconds: 30
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
      containers:
        - name: api
          image: registry.example.com/api:1.0.0
          command: [3pm, runtime, /app/ecosystem.toml]
          env:
            # Below the volume and not the volume itself, which is root's.
            - {name: THREEPM_HOME, value: /tmp/3pm}
          ports:
            - containerPort: 3000
          readinessProbe:
            exec:
              command: [3pm, ready]
            periodSeconds: 5
          resources:
            # instances = "max" follows the CPU limit. Keep the apps' own memory
            # limits below this one, so that a leak costs one app and not the pod.
            limits: {cpu: "2", memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: tmp, emptyDir: {}}
