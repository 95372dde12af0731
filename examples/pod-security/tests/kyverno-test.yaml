# Both forms of each control admit one Pod and refuse another.
apiVersion: cli.kyverno.io/v1alpha1
kind: Test
metadata:
  name: pod-security
policies: [../cluster-policies.yaml]
resources: [resources.yaml]
results:
  - {policy: no-host-process, resources: [compliant], result: pass}
  - {policy: no-host-process, resources: [breaks-no-host-process], result: fail}
  - {policy: no-host-namespaces, resources: [compliant], result: pass}
  - {policy: no-host-namespaces, resources: [breaks-no-host-namespaces], result: fail}
  - {policy: no-privileged, resources: [compliant], result: pass}
  - {policy: no-privileged, resources: [breaks-no-privileged], result: fail}
  - {policy: baseline-capabilities, resources: [compliant], result: pass}
  - {policy: baseline-capabilities, resources: [breaks-baseline-capabilities], result: fail}
  - {policy: no-host-path, resources: [compliant], result: pass}
  - {policy: no-host-path, resources: [breaks-no-host-path], result: fail}
  - {policy: no-host-ports, resources: [compliant], result: pass}
  - {policy: no-host-ports, resources: [breaks-no-host-ports], result: fail}
  - {policy: no-probe-hosts, resources: [compliant], result: pass}
  - {policy: no-probe-hosts, resources: [breaks-no-probe-hosts], result: fail}
  - {policy: confined-apparmor, resources: [compliant], result: pass}
  - {policy: confined-apparmor, resources: [breaks-confined-apparmor], result: fail}
  - {policy: confined-selinux, resources: [compliant], result: pass}
  - {policy: confined-selinux, resources: [breaks-confined-selinux], result: fail}
  - {policy: masked-proc, resources: [compliant], result: pass}
  - {policy: masked-proc, resources: [breaks-masked-proc], result: fail}
  - {policy: confined-seccomp, resources: [compliant], result: pass}
  - {policy: confined-seccomp, resources: [breaks-confined-seccomp], result: fail}
  - {policy: safe-sysctls, resources: [compliant], result: pass}
  - {policy: safe-sysctls, resources: [breaks-safe-sysctls], result: fail}
  - {policy: restricted-volumes, resources: [compliant], result: pass}
  - {policy: restricted-volumes, resources: [breaks-restricted-volumes], result: fail}
  - {policy: no-privilege-escalation, resources: [compliant], result: pass}
  - {policy: no-privilege-escalation, resources: [breaks-no-privilege-escalation], result: fail}
  - {policy: run-as-non-root, resources: [compliant], result: pass}
  - {policy: run-as-non-root, resources: [breaks-run-as-non-root], result: fail}
  - {policy: no-root-user, resources: [compliant], result: pass}
  - {policy: no-root-user, resources: [breaks-no-root-user], result: fail}
  - {policy: require-seccomp, resources: [compliant], result: pass}
  - {policy: require-seccomp, resources: [breaks-require-seccomp], result: fail}
  - {policy: restricted-capabilities, resources: [compliant], result: pass}
  - {policy: restricted-capabilities, resources: [breaks-restricted-capabilities], result: fail}
---
apiVersion: cli.kyverno.io/v1alpha1
kind: Test
metadata:
  name: pod-security-cel
policies: [../validating-policies.yaml]
resources: [resources.yaml]
results:
  - {policy: no-host-process, resources: [compliant], result: pass}
  - {policy: no-host-process, resources: [breaks-no-host-process], result: fail}
  - {policy: no-host-namespaces, resources: [compliant], result: pass}
  - {policy: no-host-namespaces, resources: [breaks-no-host-namespaces], result: fail}
  - {policy: no-privileged, resources: [compliant], result: pass}
  - {policy: no-privileged, resources: [breaks-no-privileged], result: fail}
  - {policy: baseline-capabilities, resources: [compliant], result: pass}
  - {policy: baseline-capabilities, resources: [breaks-baseline-capabilities], result: fail}
  - {policy: no-host-path, resources: [compliant], result: pass}
  - {policy: no-host-path, resources: [breaks-no-host-path], result: fail}
  - {policy: no-host-ports, resources: [compliant], result: pass}
  - {policy: no-host-ports, resources: [breaks-no-host-ports], result: fail}
  - {policy: no-probe-hosts, resources: [compliant], result: pass}
  - {policy: no-probe-hosts, resources: [breaks-no-probe-hosts], result: fail}
  - {policy: confined-apparmor, resources: [compliant], result: pass}
  - {policy: confined-apparmor, resources: [breaks-confined-apparmor], result: fail}
  - {policy: confined-selinux, resources: [compliant], result: pass}
  - {policy: confined-selinux, resources: [breaks-confined-selinux], result: fail}
  - {policy: masked-proc, resources: [compliant], result: pass}
  - {policy: masked-proc, resources: [breaks-masked-proc], result: fail}
  - {policy: confined-seccomp, resources: [compliant], result: pass}
  - {policy: confined-seccomp, resources: [breaks-confined-seccomp], result: fail}
  - {policy: safe-sysctls, resources: [compliant], result: pass}
  - {policy: safe-sysctls, resources: [breaks-safe-sysctls], result: fail}
  - {policy: restricted-volumes, resources: [compliant], result: pass}
  - {policy: restricted-volumes, resources: [breaks-restricted-volumes], result: fail}
  - {policy: no-privilege-escalation, resources: [compliant], result: pass}
  - {policy: no-privilege-escalation, resources: [breaks-no-privilege-escalation], result: fail}
  - {policy: run-as-non-root, resources: [compliant], result: pass}
  - {policy: run-as-non-root, resources: [breaks-run-as-non-root], result: fail}
  - {policy: no-root-user, resources: [compliant], result: pass}
  - {policy: no-root-user, resources: [breaks-no-root-user], result: fail}
  - {policy: require-seccomp, resources: [compliant], result: pass}
  - {policy: require-seccomp, resources: [breaks-require-seccomp], result: fail}
  - {policy: restricted-capabilities, resources: [compliant], result: pass}
  - {policy: restricted-capabilities, resources: [breaks-restricted-capabilities], result: fail}
