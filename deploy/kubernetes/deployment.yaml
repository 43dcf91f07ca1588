apiVersion: apps/v1
kind: Deployment
metadata:
  name: hive
spec:
  replicas: 3
  strategy:
    rollingUpdate:
      maxUnavailable: 0
  template:
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        fsGroup: 10001
        seccompProfile:
          type: RuntimeDefault
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: racehive
      containers:
        - name: hive
          image: racehive
          args:
            - --tls-cert=/etc/racehive/tls/tls.crt
            - --tls-key=/etc/racehive/tls/tls.key
            - --admin-token-file=/etc/racehive/admin/admin-token
          env:
            - name: RACEHIVE_DATABASE
              valueFrom:
                secretKeyRef:
                  name: racehive
                  key: database-url
          ports:
            - name: grpc
              containerPort: 7420
            - name: https
              containerPort: 7421
          # A migration may take a while.
          startupProbe:
            tcpSocket:
              port: https
            periodSeconds: 5
            failureThreshold: 120
          # /healthz fails while the database is away, which a restart would not mend.
          readinessProbe:
            httpGet:
              path: /healthz
              port: https
              scheme: HTTPS
            periodSeconds: 5
            timeoutSeconds: 3
          livenessProbe:
            tcpSocket:
              port: grpc
            periodSeconds: 15
          resources:
            requests:
              cpu: 500m
              memory: 512Mi
            limits:
              cpu: "2"
              memory: 2Gi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: tls
              mountPath: /etc/racehive/tls
              readOnly: true
            - name: admin
              mountPath: /etc/racehive/admin
              readOnly: true
      volumes:
        - name: tls
          secret:
            secretName: racehive-tls
            defaultMode: 0440
        - name: admin
          secret:
            secretName: racehive
            defaultMode: 0440
            items:
              - key: admin-token
                path: admin-token
