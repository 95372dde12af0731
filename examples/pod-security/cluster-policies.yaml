# The restricted profile of the Kubernetes Pod Security Standards, for Linux Pods,
# as one ClusterPolicy for each control. They enforce it in every namespace.
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: no-host-process
spec:
  rules:
    - name: no-host-process
      match:
        any:
          - resources: {kinds: [Pod], operations: [CREATE, UPDATE]}
      validate:
        failureAction: Enforce
        message: Windows containers must not run as host processes.
        pattern:
          spec:
            =(securityContext): &context
              =(windowsOptions):
                =(hostProcess): false
            containers: &container
              - =(securityContext): *context
            =(initContainers): *container
            =(ephemeralContainers): *container
---
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: no-host-namespaces
spec:
  rules:
    - name: no-host-namespaces
      match:
        any:
          - resources: {kinds: [Pod], operations: [CREATE, UPDATE]}
      validate:
        failureAction: Enforce
        message: A Pod must not share the node's network, process or IPC namespace.
        pattern:
          spec:
            =(hostNetwork): false
            =(hostPID): false
            =(hostIPC): false
---
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: no-privileged
spec:
  rules:
    - name: no-privileged
      match:
        any:
          - resources: {kinds: [Pod], operations: [CREATE, UPDATE]}
      validate:
        failureAction: Enforce
        message: Containers must not be privileged.
        pattern:
          spec:
            containers: &container
              - =(securityContext):
                  =(privileged): false
            =(initContainers): *container
            =(ephemeralContainers): *container
---
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: baseline-capabilities
spec:
  rules:
    - name: baseline-capabilities
      match:
        any:
          - resources: {kinds: [Pod], operations: [CREATE, UPDATE]}
      validate:
        failureAction: Enforce
        message: Containers may add only the capabilities that runtimes grant by default.
        deny:
          conditions:
            any:
              - key: "{{ request.object.spec.[containers, initContainers, ephemeralContainers][].securityContext.capabilities.add[] }}"
                operator: AnyNotIn
                value:
                  - AUDIT_WRITE
                  - CHOWN
                  - DAC_OVERRIDE
                  - FOWNER
                  - FSETID
                  - KILL
                  - MKNOD
                  - NET_BIND_SERVICE
                  - SETFCAP
                  - SETGID
                  - SETPCAP
                  - SETUID
                  - SYS_CHROOT
---
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: no-host-path
spec:
  rules:
    - name: no-host-path
      match:
        any:
          - resources: {kinds: [Pod], operations: [CREATE, UPDATE]}
      validate:
        failureAction: Enforce
        message: Volumes must not mount the node's files.
        pattern:
          spec:
            =(volumes):
              - X(hostPath): "null"
---
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: no-host-ports
spec:
  rules:
    - name: no-host-ports
      match:
        any:
          - resources: {kinds: [Pod], operations: [CREATE, UPDATE]}
      validate:
        failureAction: Enforce
        message: Containers must not listen on ports of the node.
        pattern:
          spec:
            containers: &container
              - =(ports):
                  - =(hostPort): 0
            =(initContainers): *container
            =(ephemeralContainers): *container
---
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: no-probe-hosts
spec:
  rules:
    - name: no-probe-hosts
      match:
        any:
          - resources: {kinds: [Pod], operations: [CREATE, UPDATE]}
      validate:
        failureAction: Enforce
        message: Probes and lifecycle hooks must not name another host.
        pattern:
          spec:
            containers: &container
              - =(livenessProbe): &handler
                  =(httpGet):
                    =(host): ""
                  =(tcpSocket):
                    =(host): ""
                =(readinessProbe): *handler
                =(startupProbe): *handler
                =(lifecycle):
                  =(postStart): *handler
                  =(preStop): *handler
            =(initContainers): *container
            =(ephemeralContainers): *container
---
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: confined-apparmor
spec:
  rules:
    - name: confined-apparmor
      match:
        any:
          - resources: {kinds: [Pod], operations: [CREATE, UPDATE]}
      validate:
        failureAction: Enforce
        message: AppArmor profiles must be the runtime's default or a local one.
        pattern:
          =(metadata):
            =(annotations):
              =(container.apparmor.security.beta.kubernetes.io/*): runtime/default | localhost/*
          spec:
            =(securityContext): &context
              =(appArmorProfile):
                type: RuntimeDefault | Localhost
            containers: &container
              - =(securityContext): *context
            =(initContainers): *container
            =(ephemeralContainers): *container
---
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: confined-selinux
spec:
  rules:
    - name: confined-selinux
      match:
        any:
          - resources: {kinds: [Pod], operations: [CREATE, UPDATE]}
      validate:
        failureAction: Enforce
        message: SELinux options may set only a container type, and no user or role.
        pattern:
          spec:
            =(securityContext): &context
              =(seLinuxOptions):
                =(type): container_t | container_init_t | container_kvm_t | container_engine_t
                X(user): "null"
                X(role): "null"
            containers: &container
              - =(securityContext): *context
            =(initContainers): *container
            =(ephemeralContainers): *container
---
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: masked-proc
spec:
  rules:
    - name: masked-proc
      match:
        any:
          - resources: {kinds: [Pod], operations: [CREATE, UPDATE]}
      validate:
        failureAction: Enforce
        message: Containers must keep the default masks on /proc.
        pattern:
          spec:
            containers: &container
              - =(securityContext):
                  =(procMount): Default
            =(initContainers): *container
            =(ephemeralContainers): *container
---
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: confined-seccomp
spec:
  rules:
    - name: confined-seccomp
      match:
        any:
          - resources: {kinds: [Pod], operations: [CREATE, UPDATE]}
      validate:
        failureAction: Enforce
        message: Seccomp must not be turned off.
        pattern:
          spec:
            =(securityContext): &context
              =(seccompProfile):
                type: RuntimeDefault | Localhost
            containers: &container
              - =(securityContext): *context
            =(initContainers): *container
            =(ephemeralContainers): *container
---
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: safe-sysctls
spec:
  rules:
    - name: safe-sysctls
      match:
        any:
          - resources: {kinds: [Pod], operations: [CREATE, UPDATE]}
      validate:
        failureAction: Enforce
        message: A Pod may set only sysctls that cannot affect its neighbours.
        deny:
          conditions:
            any:
              - key: "{{ request.object.spec.securityContext.sysctls[].name || `[]` }}"
                operator: AnyNotIn
                value:
                  - kernel.shm_rmid_forced
                  - net.ipv4.ip_local_port_range
                  - net.ipv4.ip_local_reserved_ports
                  - net.ipv4.ip_unprivileged_port_start
                  - net.ipv4.ping_group_range
                  - net.ipv4.tcp_fin_timeout
                  - net.ipv4.tcp_keepalive_intvl
                  - net.ipv4.tcp_keepalive_probes
                  - net.ipv4.tcp_keepalive_time
                  - net.ipv4.tcp_rmem
                  - net.ipv4.tcp_syncookies
                  - net.ipv4.tcp_wmem
---
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: restricted-volumes
spec:
  rules:
    - name: restricted-volumes
      match:
        any:
          - resources: {kinds: [Pod], operations: [CREATE, UPDATE]}
      validate:
        failureAction: Enforce
        message: Volumes must be ephemeral, projected from the API, or claimed.
        deny:
          conditions:
            any:
              - key: "{{ request.object.spec.volumes[].keys(@)[] || `[]` }}"
                operator: AnyNotIn
                value:
                  - name
                  - configMap
                  - csi
                  - downwardAPI
                  - emptyDir
                  - ephemeral
                  - image
                  - persistentVolumeClaim
                  - projected
                  - secret
---
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: no-privilege-escalation
spec:
  rules:
    - name: no-privilege-escalation
      match:
        any:
          - resources: {kinds: [Pod], operations: [CREATE, UPDATE]}
      validate:
        failureAction: Enforce
        message: Each container must set allowPrivilegeEscalation to false.
        pattern:
          spec:
            containers: &container
              - securityContext:
                  allowPrivilegeEscalation: false
            =(initContainers): *container
            =(ephemeralContainers): *container
---
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: run-as-non-root
spec:
  rules:
    - name: run-as-non-root
      match:
        any:
          - resources: {kinds: [Pod], operations: [CREATE, UPDATE]}
      validate:
        failureAction: Enforce
        message: runAsNonRoot must be true, for the Pod or for each container.
        anyPattern:
          - spec:
              securityContext:
                runAsNonRoot: true
              containers: &inherits
                - =(securityContext):
                    =(runAsNonRoot): true
              =(initContainers): *inherits
              =(ephemeralContainers): *inherits
          - spec:
              =(securityContext):
                =(runAsNonRoot): true
              containers: &sets
                - securityContext:
                    runAsNonRoot: true
              =(initContainers): *sets
              =(ephemeralContainers): *sets
---
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: no-root-user
spec:
  rules:
    - name: no-root-user
      match:
        any:
          - resources: {kinds: [Pod], operations: [CREATE, UPDATE]}
      validate:
        failureAction: Enforce
        message: runAsUser must not be 0.
        pattern:
          spec:
            =(securityContext): &context
              =(runAsUser): ">0"
            containers: &container
              - =(securityContext): *context
            =(initContainers): *container
            =(ephemeralContainers): *container
---
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: require-seccomp
spec:
  rules:
    - name: require-seccomp
      match:
        any:
          - resources: {kinds: [Pod], operations: [CREATE, UPDATE]}
      validate:
        failureAction: Enforce
        message: A seccomp profile must be set, for the Pod or for each container.
        anyPattern:
          - spec:
              securityContext:
                seccompProfile:
                  type: RuntimeDefault | Localhost
              containers: &inherits
                - =(securityContext):
                    =(seccompProfile):
                      type: RuntimeDefault | Localhost
              =(initContainers): *inherits
              =(ephemeralContainers): *inherits
          - spec:
              containers: &sets
                - securityContext:
                    seccompProfile:
                      type: RuntimeDefault | Localhost
              =(initContainers): *sets
              =(ephemeralContainers): *sets
---
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: restricted-capabilities
spec:
  rules:
    - name: drop-all
      match:
        any:
          - resources: {kinds: [Pod], operations: [CREATE, UPDATE]}
      validate:
        failureAction: Enforce
        message: Each container must drop ALL capabilities.
        foreach:
          - list: request.object.spec.[containers, initContainers, ephemeralContainers][]
            deny:
              conditions:
                any:
                  - key: ALL
                    operator: AnyNotIn
                    value: "{{ element.securityContext.capabilities.drop || `[]` }}"
    - name: add-only-bind
      match:
        any:
          - resources: {kinds: [Pod], operations: [CREATE, UPDATE]}
      validate:
        failureAction: Enforce
        message: Containers may add only NET_BIND_SERVICE.
        foreach:
          - list: request.object.spec.[containers, initContainers, ephemeralContainers][]
            deny:
              conditions:
                any:
                  - key: "{{ element.securityContext.capabilities.add || `[]` }}"
                    operator: AnyNotIn
                    value: [NET_BIND_SERVICE]
