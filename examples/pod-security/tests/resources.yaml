apiVersion: v1
kind: Pod
metadata: {name: compliant}
spec:
  securityContext:
    runAsNonRoot: true
    runAsUser: 1000
    seccompProfile: {type: RuntimeDefault}
    sysctls: [{name: net.ipv4.tcp_syncookies, value: "1"}]
  containers:
    - name: app
      image: example.com/app:1
      ports: [{containerPort: 80}]
      readinessProbe: {tcpSocket: {port: 80}}
      securityContext:
        allowPrivilegeEscalation: false
        capabilities: {drop: [ALL], add: [NET_BIND_SERVICE]}
  volumes: [{name: scratch, emptyDir: {}}]
---
apiVersion: v1
kind: Pod
metadata: {name: breaks-no-host-process}
spec:
  securityContext: {windowsOptions: {hostProcess: true}}
  containers: [{name: app, image: "example.com/app:1"}]
---
apiVersion: v1
kind: Pod
metadata: {name: breaks-no-host-namespaces}
spec:
  hostPID: true
  containers: [{name: app, image: "example.com/app:1"}]
---
apiVersion: v1
kind: Pod
metadata: {name: breaks-no-privileged}
spec:
  containers: [{name: main, image: "example.com/app:1"}]
  initContainers: [{name: app, image: "example.com/app:1", securityContext: {privileged: true}}]
---
apiVersion: v1
kind: Pod
metadata: {name: breaks-baseline-capabilities}
spec:
  containers: [{name: app, image: "example.com/app:1", securityContext: {capabilities: {add: [CHOWN, SYS_ADMIN]}}}]
---
apiVersion: v1
kind: Pod
metadata: {name: breaks-no-host-path}
spec:
  volumes: [{name: root, hostPath: {path: /}}]
  containers: [{name: app, image: "example.com/app:1"}]
---
apiVersion: v1
kind: Pod
metadata: {name: breaks-no-host-ports}
spec:
  containers: [{name: app, image: "example.com/app:1", ports: [{containerPort: 80, hostPort: 80}]}]
---
apiVersion: v1
kind: Pod
metadata: {name: breaks-no-probe-hosts}
spec:
  containers: [{name: app, image: "example.com/app:1", readinessProbe: {tcpSocket: {host: db.example.com, port: 5432}}}]
---
apiVersion: v1
kind: Pod
metadata: {name: breaks-confined-apparmor, annotations: {container.apparmor.security.beta.kubernetes.io/app: unconfined}}
spec:
  containers: [{name: app, image: "example.com/app:1"}]
---
apiVersion: v1
kind: Pod
metadata: {name: breaks-confined-selinux}
spec:
  containers: [{name: app, image: "example.com/app:1", securityContext: {seLinuxOptions: {type: spc_t}}}]
---
apiVersion: v1
kind: Pod
metadata: {name: breaks-masked-proc}
spec:
  containers: [{name: app, image: "example.com/app:1", securityContext: {procMount: Unmasked}}]
---
apiVersion: v1
kind: Pod
metadata: {name: breaks-confined-seccomp}
spec:
  securityContext: {seccompProfile: {type: Unconfined}}
  containers: [{name: app, image: "example.com/app:1"}]
---
apiVersion: v1
kind: Pod
metadata: {name: breaks-safe-sysctls}
spec:
  securityContext: {sysctls: [{name: kernel.msgmax, value: "65536"}]}
  containers: [{name: app, image: "example.com/app:1"}]
---
apiVersion: v1
kind: Pod
metadata: {name: breaks-restricted-volumes}
spec:
  volumes: [{name: share, nfs: {server: nfs.example.com, path: /}}]
  containers: [{name: app, image: "example.com/app:1"}]
---
apiVersion: v1
kind: Pod
metadata: {name: breaks-no-privilege-escalation}
spec:
  containers: [{name: app, image: "example.com/app:1"}]
---
apiVersion: v1
kind: Pod
metadata: {name: breaks-run-as-non-root}
spec:
  securityContext: {runAsNonRoot: true}
  containers: [{name: app, image: "example.com/app:1", securityContext: {runAsNonRoot: false}}]
---
apiVersion: v1
kind: Pod
metadata: {name: breaks-no-root-user}
spec:
  containers: [{name: app, image: "example.com/app:1", securityContext: {runAsUser: 0}}]
---
apiVersion: v1
kind: Pod
metadata: {name: breaks-require-seccomp}
spec:
  containers: [{name: app, image: "example.com/app:1"}]
---
apiVersion: v1
kind: Pod
metadata: {name: breaks-restricted-capabilities}
spec:
  containers: [{name: app, image: "example.com/app:1", securityContext: {capabilities: {drop: [NET_RAW], add: [CHOWN]}}}]
