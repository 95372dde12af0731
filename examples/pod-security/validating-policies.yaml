# The restricted profile of the Kubernetes Pod Security Standards, for Linux Pods,
# as one ValidatingPolicy for each control. They enforce it in every namespace.
apiVersion: policies.kyverno.io/v1
kind: ValidatingPolicy
metadata:
  name: no-host-process
spec:
  validationActions: [Deny]
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE, UPDATE]}
  variables:
    - name: containers
      expression: object.spec.containers + object.spec.?initContainers.orValue([]) + object.spec.?ephemeralContainers.orValue([])
    - name: contexts
      expression: ([object.spec] + variables.containers).map(x, has(x.securityContext), x.securityContext)
  validations:
    - message: Windows containers must not run as host processes.
      expression: |-
        variables.contexts.all(s, !s.?windowsOptions.?hostProcess.orValue(false))
---
apiVersion: policies.kyverno.io/v1
kind: ValidatingPolicy
metadata:
  name: no-host-namespaces
spec:
  validationActions: [Deny]
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE, UPDATE]}
  validations:
    - message: A Pod must not share the node's network, process or IPC namespace.
      expression: |-
        !object.spec.?hostNetwork.orValue(false) &&
        !object.spec.?hostPID.orValue(false) &&
        !object.spec.?hostIPC.orValue(false)
---
apiVersion: policies.kyverno.io/v1
kind: ValidatingPolicy
metadata:
  name: no-privileged
spec:
  validationActions: [Deny]
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE, UPDATE]}
  variables:
    - name: containers
      expression: object.spec.containers + object.spec.?initContainers.orValue([]) + object.spec.?ephemeralContainers.orValue([])
  validations:
    - message: Containers must not be privileged.
      expression: |-
        variables.containers.all(c, !c.?securityContext.?privileged.orValue(false))
---
apiVersion: policies.kyverno.io/v1
kind: ValidatingPolicy
metadata:
  name: baseline-capabilities
spec:
  validationActions: [Deny]
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE, UPDATE]}
  variables:
    - name: containers
      expression: object.spec.containers + object.spec.?initContainers.orValue([]) + object.spec.?ephemeralContainers.orValue([])
  validations:
    - message: Containers may add only the capabilities that runtimes grant by default.
      expression: |-
        variables.containers.all(c, c.?securityContext.?capabilities.?add.orValue([]).all(name, name in [
          'AUDIT_WRITE', 'CHOWN', 'DAC_OVERRIDE', 'FOWNER', 'FSETID', 'KILL', 'MKNOD',
          'NET_BIND_SERVICE', 'SETFCAP', 'SETGID', 'SETPCAP', 'SETUID', 'SYS_CHROOT']))
---
apiVersion: policies.kyverno.io/v1
kind: ValidatingPolicy
metadata:
  name: no-host-path
spec:
  validationActions: [Deny]
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE, UPDATE]}
  validations:
    - message: Volumes must not mount the node's files.
      expression: |-
        object.spec.?volumes.orValue([]).all(v, !has(v.hostPath))
---
apiVersion: policies.kyverno.io/v1
kind: ValidatingPolicy
metadata:
  name: no-host-ports
spec:
  validationActions: [Deny]
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE, UPDATE]}
  variables:
    - name: containers
      expression: object.spec.containers + object.spec.?initContainers.orValue([]) + object.spec.?ephemeralContainers.orValue([])
  validations:
    - message: Containers must not listen on ports of the node.
      expression: |-
        variables.containers.all(c, c.?ports.orValue([]).all(p, p.?hostPort.orValue(0) == 0))
---
apiVersion: policies.kyverno.io/v1
kind: ValidatingPolicy
metadata:
  name: no-probe-hosts
spec:
  validationActions: [Deny]
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE, UPDATE]}
  variables:
    - name: containers
      expression: object.spec.containers + object.spec.?initContainers.orValue([]) + object.spec.?ephemeralContainers.orValue([])
  validations:
    - message: Probes and lifecycle hooks must not name another host.
      expression: |-
        variables.containers.all(c,
          [c.?livenessProbe, c.?readinessProbe, c.?startupProbe, c.?lifecycle.?postStart, c.?lifecycle.?preStop].all(h,
            h.?httpGet.?host.orValue('') == '' && h.?tcpSocket.?host.orValue('') == ''))
---
apiVersion: policies.kyverno.io/v1
kind: ValidatingPolicy
metadata:
  name: confined-apparmor
spec:
  validationActions: [Deny]
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE, UPDATE]}
  variables:
    - name: containers
      expression: object.spec.containers + object.spec.?initContainers.orValue([]) + object.spec.?ephemeralContainers.orValue([])
    - name: contexts
      expression: ([object.spec] + variables.containers).map(x, has(x.securityContext), x.securityContext)
  validations:
    - message: AppArmor profiles must be the runtime's default or a local one.
      expression: |-
        variables.contexts.all(s, s.?appArmorProfile.?type.orValue('RuntimeDefault') in ['RuntimeDefault', 'Localhost'])
    - message: AppArmor profiles must be the runtime's default or a local one.
      expression: |-
        object.metadata.?annotations.orValue({}).all(key,
          !key.startsWith('container.apparmor.security.beta.kubernetes.io/') ||
          object.metadata.annotations[key] == 'runtime/default' ||
          object.metadata.annotations[key].startsWith('localhost/'))
---
apiVersion: policies.kyverno.io/v1
kind: ValidatingPolicy
metadata:
  name: confined-selinux
spec:
  validationActions: [Deny]
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE, UPDATE]}
  variables:
    - name: containers
      expression: object.spec.containers + object.spec.?initContainers.orValue([]) + object.spec.?ephemeralContainers.orValue([])
    - name: contexts
      expression: ([object.spec] + variables.containers).map(x, has(x.securityContext), x.securityContext)
  validations:
    - message: SELinux options may set only a container type, and no user or role.
      expression: |-
        variables.contexts.all(s, !has(s.seLinuxOptions) ||
          !has(s.seLinuxOptions.user) && !has(s.seLinuxOptions.role) &&
          s.seLinuxOptions.?type.orValue('container_t') in ['container_t', 'container_init_t', 'container_kvm_t', 'container_engine_t'])
---
apiVersion: policies.kyverno.io/v1
kind: ValidatingPolicy
metadata:
  name: masked-proc
spec:
  validationActions: [Deny]
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE, UPDATE]}
  variables:
    - name: containers
      expression: object.spec.containers + object.spec.?initContainers.orValue([]) + object.spec.?ephemeralContainers.orValue([])
  validations:
    - message: Containers must keep the default masks on /proc.
      expression: |-
        variables.containers.all(c, c.?securityContext.?procMount.orValue('Default') == 'Default')
---
apiVersion: policies.kyverno.io/v1
kind: ValidatingPolicy
metadata:
  name: confined-seccomp
spec:
  validationActions: [Deny]
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE, UPDATE]}
  variables:
    - name: containers
      expression: object.spec.containers + object.spec.?initContainers.orValue([]) + object.spec.?ephemeralContainers.orValue([])
    - name: contexts
      expression: ([object.spec] + variables.containers).map(x, has(x.securityContext), x.securityContext)
  validations:
    - message: Seccomp must not be turned off.
      expression: |-
        variables.contexts.all(s, s.?seccompProfile.?type.orValue('RuntimeDefault') in ['RuntimeDefault', 'Localhost'])
---
apiVersion: policies.kyverno.io/v1
kind: ValidatingPolicy
metadata:
  name: safe-sysctls
spec:
  validationActions: [Deny]
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE, UPDATE]}
  validations:
    - message: A Pod may set only sysctls that cannot affect its neighbours.
      expression: |-
        object.spec.?securityContext.?sysctls.orValue([]).all(s, s.name in [
          'kernel.shm_rmid_forced', 'net.ipv4.ip_local_port_range',
          'net.ipv4.ip_local_reserved_ports', 'net.ipv4.ip_unprivileged_port_start',
          'net.ipv4.ping_group_range', 'net.ipv4.tcp_fin_timeout',
          'net.ipv4.tcp_keepalive_intvl', 'net.ipv4.tcp_keepalive_probes',
          'net.ipv4.tcp_keepalive_time', 'net.ipv4.tcp_rmem', 'net.ipv4.tcp_syncookies',
          'net.ipv4.tcp_wmem'])
---
apiVersion: policies.kyverno.io/v1
kind: ValidatingPolicy
metadata:
  name: restricted-volumes
spec:
  validationActions: [Deny]
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE, UPDATE]}
  validations:
    - message: Volumes must be ephemeral, projected from the API, or claimed.
      expression: |-
        object.spec.?volumes.orValue([]).all(v,
          has(v.configMap) || has(v.csi) || has(v.downwardAPI) || has(v.emptyDir) || has(v.ephemeral) ||
          has(v.image) || has(v.persistentVolumeClaim) || has(v.projected) || has(v.secret))
---
apiVersion: policies.kyverno.io/v1
kind: ValidatingPolicy
metadata:
  name: no-privilege-escalation
spec:
  validationActions: [Deny]
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE, UPDATE]}
  variables:
    - name: containers
      expression: object.spec.containers + object.spec.?initContainers.orValue([]) + object.spec.?ephemeralContainers.orValue([])
  validations:
    - message: Each container must set allowPrivilegeEscalation to false.
      expression: |-
        variables.containers.all(c, !c.?securityContext.?allowPrivilegeEscalation.orValue(true))
---
apiVersion: policies.kyverno.io/v1
kind: ValidatingPolicy
metadata:
  name: run-as-non-root
spec:
  validationActions: [Deny]
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE, UPDATE]}
  variables:
    - name: containers
      expression: object.spec.containers + object.spec.?initContainers.orValue([]) + object.spec.?ephemeralContainers.orValue([])
  validations:
    - message: runAsNonRoot must be true, for the Pod or for each container.
      expression: |-
        object.spec.?securityContext.?runAsNonRoot.orValue(true) &&
        variables.containers.all(c,
          c.?securityContext.?runAsNonRoot.orValue(object.spec.?securityContext.?runAsNonRoot.orValue(false)))
---
apiVersion: policies.kyverno.io/v1
kind: ValidatingPolicy
metadata:
  name: no-root-user
spec:
  validationActions: [Deny]
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE, UPDATE]}
  variables:
    - name: containers
      expression: object.spec.containers + object.spec.?initContainers.orValue([]) + object.spec.?ephemeralContainers.orValue([])
    - name: contexts
      expression: ([object.spec] + variables.containers).map(x, has(x.securityContext), x.securityContext)
  validations:
    - message: runAsUser must not be 0.
      expression: |-
        variables.contexts.all(s, !has(s.runAsUser) || s.runAsUser > 0)
---
apiVersion: policies.kyverno.io/v1
kind: ValidatingPolicy
metadata:
  name: require-seccomp
spec:
  validationActions: [Deny]
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE, UPDATE]}
  variables:
    - name: containers
      expression: object.spec.containers + object.spec.?initContainers.orValue([]) + object.spec.?ephemeralContainers.orValue([])
  validations:
    - message: A seccomp profile must be set, for the Pod or for each container.
      expression: |-
        variables.containers.all(c,
          c.?securityContext.?seccompProfile.?type.orValue(object.spec.?securityContext.?seccompProfile.?type.orValue(''))
            in ['RuntimeDefault', 'Localhost'])
---
apiVersion: policies.kyverno.io/v1
kind: ValidatingPolicy
metadata:
  name: restricted-capabilities
spec:
  validationActions: [Deny]
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE, UPDATE]}
  variables:
    - name: containers
      expression: object.spec.containers + object.spec.?initContainers.orValue([]) + object.spec.?ephemeralContainers.orValue([])
  validations:
    - message: Each container must drop ALL capabilities.
      expression: |-
        variables.containers.all(c, 'ALL' in c.?securityContext.?capabilities.?drop.orValue([]))
    - message: Containers may add only NET_BIND_SERVICE.
      expression: |-
        variables.containers.all(c, c.?securityContext.?capabilities.?add.orValue([]).all(name, name == 'NET_BIND_SERVICE'))
