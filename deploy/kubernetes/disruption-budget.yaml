apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: hive
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: racehive
