# Stateless replicas over an external PostgreSQL. They need two secrets in the namespace:
#   racehive      database-url, admin-token
#   racehive-tls  tls.crt, tls.key
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: racehive
labels:
  - pairs:
      app.kubernetes.io/name: racehive
    includeSelectors: true
resources:
  - deployment.yaml
  - service.yaml
  - disruption-budget.yaml
images:
  - name: racehive
    newTag: 0.1.0
