apiVersion: apps/v1
kind: Deployment
metadata:
  annotations:
    kubectl.kubernetes.io/last-applied-configuration: |
      {"apiVersion":"apps/v1","kind":"Deployment","metadata":{"annotations":{},"name":"web","namespace":"default"},"spec":{"selector":{"matchLabels":{"app":"web"}},"template":{"metadata":{"annotations":null,"labels":{"app":"web"}},"spec":{"affinity":{},"containers":[{"args":["--verbose"],"env":[{"name":"EMPTY","value":""},{"name":"NODE","valueFrom":{"fieldRef":{"fieldPath":"spec.nodeName"}}},{"name":"CORES","valueFrom":{"resourceFieldRef":{"resource":"limits.cpu"}}}],"image":"app:latest","lifecycle":{"preStop":{"httpGet":{"port":80}}},"livenessProbe":{"httpGet":{"httpHeaders":[{"name":"Host","value":"web"}],"port":80}},"name":"app","ports":[{"containerPort":80}],"readinessProbe":{"grpc":{"port":80}},"resources":{"limits":{"cpu":"1000m","ephemeral-storage":1000000000,"memory":"1024Mi"},"requests":{"cpu":0.0001,"memory":"0.5Gi"}},"startupProbe":{"exec":{"command":["ready"]}}}],"hostNetwork":true,"initContainers":[{"image":"registry.example:5000/init","name":"untagged","restartPolicy":"Always"},{"image":"init@sha256:aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa","name":"pinned"}],"nodeSelector":{},"serviceAccountName":"web","tolerations":[],"volumes":[{"name":"scratch"},{"configMap":{"name":"web"},"name":"config"},{"name":"secret","secret":{"secretName":"web"}},{"hostPath":{"path":"/data"},"name":"host"},{"downwardAPI":{"items":[{"fieldRef":{"fieldPath":"metadata.name"},"path":"name"}]},"name":"facts"},{"name":"token","projected":{"sources":[{"serviceAccountToken":{"path":"token"}}]}},{"ephemeral":{"volumeClaimTemplate":{"spec":{"accessModes":["ReadWriteOnce"],"resources":{"requests":{"storage":"1Gi"}}}}},"name":"cache"},{"azureDisk":{"diskName":"d","diskURI":"https://disks.example/d.vhd"},"name":"azure"},{"name":"ceph","rbd":{"image":"i","monitors":["m"]}}]}}}}
  creationTimestamp: "2026-12-25T13:17:34Z"
  generation: 1
  name: web
  namespace: default
  uid: fc0d71ce-bbfc-4d24-8601-08ba4582f300
spec:
  progressDeadlineSeconds: 600
  replicas: 1
  revisionHistoryLimit: 10
  selector:
    matchLabels:
      app: web
  strategy:
    rollingUpdate:
      maxSurge: 25%
      maxUnavailable: 25%
    type: RollingUpdate
  template:
    metadata:
      labels:
        app: web
    spec:
      affinity: {}
      containers:
      - args:
        - --verbose
        env:
        - name: EMPTY
        - name: NODE
          valueFrom:
            fieldRef:
              apiVersion: v1
              fieldPath: spec.nodeName
        - name: CORES
          valueFrom:
            resourceFieldRef:
              divisor: "0"
              resource: limits.cpu
        image: app:latest
        imagePullPolicy: Always
        lifecycle:
          preStop:
            httpGet:
              path: /
              port: 80
              scheme: HTTP
        livenessProbe:
          failureThreshold: 3
          httpGet:
            httpHeaders:
            - name: Host
              value: web
            path: /
            port: 80
            scheme: HTTP
          periodSeconds: 10
          successThreshold: 1
          timeoutSeconds: 1
        name: app
        ports:
        - containerPort: 80
          protocol: TCP
        readinessProbe:
          failureThreshold: 3
          grpc:
            port: 80
            service: ""
          periodSeconds: 10
          successThreshold: 1
          timeoutSeconds: 1
        resources:
          limits:
            cpu: "1"
            ephemeral-storage: 1G
            memory: 1Gi
          requests:
            cpu: 1m
            memory: 512Mi
        startupProbe:
          exec:
            command:
            - ready
          failureThreshold: 3
          periodSeconds: 10
          successThreshold: 1
          timeoutSeconds: 1
        terminationMessagePath: /dev/termination-log
        terminationMessagePolicy: File
      dnsPolicy: ClusterFirst
      hostNetwork: true
      initContainers:
      - image: registry.example:5000/init
        imagePullPolicy: Always
        name: untagged
        resources: {}
        restartPolicy: Always
        terminationMessagePath: /dev/termination-log
        terminationMessagePolicy: File
      - image: init@sha256:aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa
        imagePullPolicy: IfNotPresent
        name: pinned
        resources: {}
        terminationMessagePath: /dev/termination-log
        terminationMessagePolicy: File
      restartPolicy: Always
      schedulerName: default-scheduler
      securityContext: {}
      serviceAccount: web
      serviceAccountName: web
      terminationGracePeriodSeconds: 30
      volumes:
      - emptyDir: {}
        name: scratch
      - configMap:
          defaultMode: 420
          name: web
        name: config
      - name: secret
        secret:
          defaultMode: 420
          secretName: web
      - hostPath:
          path: /data
          type: ""
        name: host
      - downwardAPI:
          defaultMode: 420
          items:
          - fieldRef:
              apiVersion: v1
              fieldPath: metadata.name
            path: name
        name: facts
      - name: token
        projected:
          defaultMode: 420
          sources:
          - serviceAccountToken:
              expirationSeconds: 3600
              path: token
      - ephemeral:
          volumeClaimTemplate:
            metadata: {}
            spec:
              accessModes:
              - ReadWriteOnce
              resources:
                requests:
                  storage: 1Gi
              volumeMode: Filesystem
        name: cache
      - azureDisk:
          cachingMode: ReadWrite
          diskName: d
          diskURI: https://disks.example/d.vhd
          fsType: ext4
          kind: Shared
          readOnly: false
        name: azure
      - name: ceph
        rbd:
          image: i
          keyring: /etc/ceph/keyring
          monitors:
          - m
          pool: rbd
          user: admin
status: {}
