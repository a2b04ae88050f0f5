# Three nodes that need tokens. Make the secret and push the image first: see docs/operations.md.

apiVersion: v1
kind: Service
metadata:
  name: gerede-peers
spec:
  clusterIP: None
  # Nodes find each other by these names, ready or not.
  publishNotReadyAddresses: true
  selector: {app.kubernetes.io/name: gerede}
  ports:
    - {name: gossip, port: 7710}
---
apiVersion: v1
kind: Service
metadata:
  name: gerede
spec:
  # A client that stays with one node reads its own writes.
  sessionAffinity: ClientIP
  selector: {app.kubernetes.io/name: gerede}
  ports:
    - {name: api, port: 7610}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: gerede
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: gerede}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: gerede
spec:
  serviceName: gerede-peers
  replicas: 3
  # No node needs another in order to start.
  podManagementPolicy: Parallel
  # Time for a restarted node to link up before the next one stops.
  minReadySeconds: 5
  selector:
    matchLabels: {app.kubernetes.io/name: gerede}
  template:
    metadata:
      labels: {app.kubernetes.io/name: gerede}
    spec:
      automountServiceAccountToken: false
      # These would add GEREDE_* variables, which is where the node reads its options.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: gerede}
      containers:
        - name: gerede
          image: gerede:0.2.0.dev0
          env:
            - name: GEREDE_NAME
              valueFrom:
                fieldRef: {fieldPath: metadata.name}
            - {name: GEREDE_GOSSIP, value: "0.0.0.0:7710"}
            - {name: GEREDE_ADVERTISE, value: "$(GEREDE_NAME).gerede-peers:7710"}
            - {name: GEREDE_ADVERTISE_API, value: "http://$(GEREDE_NAME).gerede-peers:7610"}
            - {name: GEREDE_JOIN, value: "gerede-0.gerede-peers:7710,gerede-1.gerede-peers:7710"}
            - {name: GEREDE_SECRET_FILE, value: /etc/gerede/secret}
          ports:
            - {name: api, containerPort: 7610}
            - {name: gossip, containerPort: 7710}
          # A node that must rebuild its views, as after an upgrade, may start slowly.
          startupProbe:
            httpGet: {path: /healthz, port: api}
            periodSeconds: 2
            failureThreshold: 900
          livenessProbe:
            httpGet: {path: /healthz, port: api}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: api}
            periodSeconds: 5
            timeoutSeconds: 5
          lifecycle:
            # The service goes on sending requests for a moment after a pod is told to stop.
            preStop:
              exec: {command: [sleep, "5"]}
          resources:
            requests: {cpu: 250m, memory: 256Mi}
            # The largest fit takes nearly 1 GiB beside the node.
            limits: {memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /var/lib/gerede}
            - {name: secret, mountPath: /etc/gerede, readOnly: true}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: secret
          secret: {secretName: gerede, defaultMode: 0440}
        - name: tmp
          emptyDir: {medium: Memory, sizeLimit: 16Mi}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 10Gi}
