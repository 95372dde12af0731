package validate

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/yaml"

	kyvernov1 "sluice.dev/sluice/pkg/apis/kyverno/v1"
	"sluice.dev/sluice/pkg/engine/internal/build"
	"sluice.dev/sluice/pkg/engine/internal/classic/podsecurity"
	"sluice.dev/sluice/pkg/engine/internal/eval"
	"sluice.dev/sluice/pkg/engine/internal/value"
)

func podSecurityRule(t *testing.T, rule string) (*podSecurity, field.ErrorList) {
	t.Helper()
	var (
		in kyvernov1.PodSecurity
		b  build.Builder
	)
	if err := yaml.UnmarshalStrict([]byte("{"+rule+"}"), &in); err != nil {
		t.Fatal(err)
	}
	return compilePodSecurity(&b, "r", &in, field.NewPath("podSecurity")).(*podSecurity), b.Errors
}

func checkPod(t *testing.T, rule, object string, extra podsecurity.Exclusions) (eval.Outcome, bool) {
	t.Helper()
	body, errs := podSecurityRule(t, rule)
	encoded, err := yaml.YAMLToJSON([]byte("{" + object + "}"))
	if err != nil || errs != nil {
		t.Fatal(err, errs)
	}
	return body.ValidateExcept(&eval.State{Request: new(eval.Request)}, value.MustParse(string(encoded)), extra)
}

func TestPodSecurity(t *testing.T) {
	const (
		baseline = `level: baseline, `
		found    = " is forbidden, forbidden values found: "
		capable  = `kind: Pod, spec: {containers: [{image: "app:1", securityContext: {capabilities: {add: [SYS_TIME, CHOWN, BPF]}}}]}`
		added    = "non-default capabilities, field error list: [spec.containers[0].securityContext.capabilities.add" + found + "[BPF SYS_TIME]]"
		addField = `controlName: Capabilities, restrictedField: "spec.containers[*].securityContext.capabilities.add", `
		// rootish breaks only Running as Non-root.
		rootish = `{securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}, seccompProfile: {type: RuntimeDefault}}}`
		nonRoot = `level: restricted, exclude: [{controlName: Running as Non-root}]`
	)
	for name, c := range map[string]struct {
		rule, object string
		want         []string
	}{
		"privileged checks nothing": {`level: privileged`, capable, nil},
		"offending values, sorted":  {baseline, capable, []string{added}},
		"excluded by image":         {baseline + `exclude: [{controlName: Capabilities, images: ["app:*"]}]`, capable, nil},
		"another image":             {baseline + `exclude: [{controlName: Capabilities, images: [app]}]`, capable, []string{added}},
		"every value excluded":      {baseline + `exclude: [{` + addField + `images: ["*"], values: [BPF, "SYS_*"]}]`, capable, nil},
		"one value left":            {baseline + `exclude: [{` + addField + `images: ["*"], values: [BPF]}]`, capable, []string{added}},
		"images never cover the Pod": {
			baseline + `exclude: [{controlName: Seccomp, images: ["*"]}]`,
			`kind: Pod, spec: {securityContext: {seccompProfile: {type: Unconfined}}, containers: [{securityContext: {seccompProfile: {type: Unconfined}}}]}`,
			[]string{"seccompProfile, field error list: [spec.securityContext.seccompProfile.type" + found + "Unconfined]"},
		},
		"an entry for the Pod covers no container": {nonRoot, `kind: Pod, spec: {containers: [` + rootish + `]}`,
			[]string{"runAsNonRoot != true, field error list: [spec.containers[0].securityContext.runAsNonRoot: Required value]"}},
		"an excluded profile hides no missing one": {
			`level: restricted, exclude: [{controlName: Seccomp}, {controlName: Seccomp, images: [old]},
				{controlName: Capabilities, images: ["*"]}, {controlName: Privilege Escalation, images: ["*"]}]`,
			`kind: Pod, spec: {securityContext: {runAsNonRoot: true}, containers: [{image: new}, {image: old, securityContext: {seccompProfile: {type: Unconfined}}}]}`,
			[]string{"seccompProfile, field error list: [spec.containers[0].securityContext.seccompProfile.type: Required value]"},
		},
		"restricted supersedes nothing": {`level: restricted`, `kind: Pod, spec: {volumes: [{name: v, hostPath: {path: /etc}}]}`, []string{
			"hostPath volumes, field error list: [spec.volumes[0].hostPath" + found + "/etc]",
			"restricted volume types, field error list: [spec.volumes[0].hostPath: Forbidden]",
		}},
		"a user namespace relaxes nothing": {`level: restricted`, `kind: Pod, spec: {hostUsers: false, securityContext: {runAsUser: 0}}`,
			[]string{"runAsUser=0, field error list: [spec.securityContext.runAsUser" + found + "0]"}},
		"a newer check does not run": {`level: restricted, version: v1.22`, `kind: Pod, spec: {securityContext: {runAsUser: 0}}`, nil},
		"a check without fields": {baseline, `kind: Pod, spec: {containers: [{startupProbe: {tcpSocket: {host: h}}}]}`,
			[]string{"probe or lifecycle host, field error list: []"}},
		"a CronJob's template": {baseline, `kind: CronJob, spec: {jobTemplate: {spec: {template: {
			metadata: {annotations: {container.apparmor.security.beta.kubernetes.io/a: unconfined}},
			spec: {containers: [{ports: [{}, {hostPort: 80}]}], initContainers: [{ports: [{hostPort: 81}]}]}}}}}`, []string{
			"forbidden AppArmor profile, field error list: [spec.template.metadata.annotations[container.apparmor.security.beta.kubernetes.io/a]" + found + "unconfined]",
			"hostPort, field error list: [spec.jobTemplate.spec.template.spec.initContainers[0].ports[0].hostPort" + found + "81, " +
				"spec.jobTemplate.spec.template.spec.containers[0].ports[1].hostPort" + found + "80]",
		}},
	} {
		t.Run(name, func(t *testing.T) {
			got, _ := checkPod(t, c.rule, c.object, nil)
			status, want := eval.Pass, "Validation rule 'r' passed."
			if c.want != nil {
				status, want = eval.Fail, `": (Forbidden reason: `+strings.Join(c.want, ")(Forbidden reason: ")+")"
			}
			if got.Status != status || !strings.HasSuffix(got.Message, want) {
				t.Errorf("got %s: %s\nwant %s: %s", got.Status, got.Message, status, want)
			}
		})
	}
}

func TestPodSecurityOutcomes(t *testing.T) {
	const rule, object = `level: baseline, version: v1.30`, `kind: Pod, spec: {containers: [{image: app, securityContext: {privileged: true}}]}`
	got, excepted := checkPod(t, rule, object, nil)
	want := eval.Outcome{
		Status: eval.Fail,
		Message: `Validation rule 'r' failed. It violates PodSecurity "baseline:v1.30": (Forbidden reason: privileged, ` +
			`field error list: [spec.containers[0].securityContext.privileged is forbidden, forbidden values found: true])`,
		Properties: map[string]string{
			"standard": "baseline", "version": "v1.30", "controls": "privileged",
			"controlsJSON": `[{"ID":"privileged","Name":"Privileged Containers","Images":["app:latest"]}]`,
		},
	}
	if diff := cmp.Diff(want, got); diff != "" || excepted {
		t.Errorf("excepted: %t\n%s", excepted, diff)
	}
	exception, _ := podSecurityRule(t, `exclude: [{controlName: Privileged Containers, images: [app]}]`)
	if got, excepted := checkPod(t, rule, object, exception.exclusions); got.Status != eval.Pass || !excepted {
		t.Errorf("with an exception: got %v, excepted: %t", got, excepted)
	}
	if got, excepted := checkPod(t, rule, `kind: Pod`, exception.exclusions); got.Status != eval.Pass || excepted {
		t.Errorf("with an exception that is not needed: got %v, excepted: %t", got, excepted)
	}
	for _, unreadable := range []string{`kind: Service`, `kind: Pod, spec: {hostPID: "true"}`} {
		if got, _ := checkPod(t, rule, unreadable, nil); got.Status != eval.Error {
			t.Errorf("%s: got %v, want an error", unreadable, got)
		}
	}
}

func TestPodSecurityFaults(t *testing.T) {
	for rule, want := range map[string]string{
		`level: strict`:                                           `podSecurity.level: Unsupported value: "strict"`,
		`version: v1.18`:                                          `podSecurity.version: Invalid value: "v1.18": must be latest, or a release from v1.19 on`,
		`exclude: [{controlName: Root}]`:                          `podSecurity.exclude[0].controlName: Unsupported value: "Root"`,
		`exclude: [{controlName: Host Ports}]`:                    "podSecurity.exclude[0].images: Required value: Host Ports is a container level control",
		`exclude: [{controlName: Sysctls, images: [a]}]`:          "podSecurity.exclude[0].images: Forbidden: Sysctls is a pod level control",
		`exclude: [{controlName: Sysctls, values: [a]}]`:          "podSecurity.exclude[0].restrictedField: Required value",
		`exclude: [{controlName: Sysctls, restrictedField: a}]`:   "podSecurity.exclude[0].values: Required value",
		`level: baseline, exclude: [{controlName: Volume Types}]`: `podSecurity.exclude[0].controlName: Invalid value: "Volume Types": the control is not part of the baseline level`,
	} {
		if _, errs := podSecurityRule(t, rule); len(errs) != 1 || !strings.HasPrefix(errs[0].Error(), want) {
			t.Errorf("%s\n got %v\nwant %s", rule, errs, want)
		}
	}
}
