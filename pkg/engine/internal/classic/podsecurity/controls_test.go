package podsecurity

import (
	"math/rand/v2"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/pod-security-admission/policy"

	kyvernov1 "sluice.dev/sluice/pkg/apis/kyverno/v1"
	"sluice.dev/sluice/pkg/engine/internal/build"
	"sluice.dev/sluice/pkg/engine/internal/value"
)

// randomPod sets each field rarely, so that most checks both pass and fail often.
func randomPod(random *rand.Rand) string {
	// some takes members as "key=one value|another".
	some := func(members ...string) string {
		var chosen []string
		for _, member := range members {
			key, choices, _ := strings.Cut(member, "=")
			if values := strings.Split(choices, "|"); random.IntN(3) == 0 || key == "containers" {
				chosen = append(chosen, `"`+key+`":`+values[random.IntN(len(values))])
			}
		}
		return "{" + strings.Join(chosen, ",") + "}"
	}
	const profiles = `{"type":"RuntimeDefault"}|{"type":"Localhost"}|{"type":"Unconfined"}`
	context := func(own ...string) string {
		return "securityContext=" + some(append(own, "runAsNonRoot=true|true|false", "runAsUser=0|1",
			"seccompProfile="+profiles, "appArmorProfile="+profiles, `windowsOptions={"hostProcess":true}|{"hostProcess":false}|{}`,
			`seLinuxOptions={"type":"container_t"}|{"type":"container_engine_t"}|{"type":"spc_t"}|{"user":"u"}|{"role":"r"}`)...)
	}
	containers := func() string {
		return "[" + some(`ports=[{"hostPort":0}]|[{},{"hostPort":80}]`,
			`livenessProbe={"httpGet":{"port":1}}|{"tcpSocket":{"host":"h"}}`, `lifecycle={"preStop":{"httpGet":{"host":"h"}}}`,
			context("privileged=true|false", "allowPrivilegeEscalation=true|false|false", `procMount="Default"|"Unmasked"`,
				`capabilities={"drop":["ALL"]}|{"drop":["ALL"],"add":["CHOWN"]}|{"drop":["KILL"],"add":["NET_BIND_SERVICE"]}|{"add":["BPF"]}`)) + "]"
	}
	annotations := some(`container.apparmor.security.beta.kubernetes.io/a="unconfined"|"runtime/default"|"localhost/p"`, `other="unconfined"`)
	return `{"kind":"Pod","metadata":{"annotations":` + annotations + `},"spec":` + some(
		"containers="+containers(), "initContainers="+containers(), "ephemeralContainers="+containers(),
		"hostNetwork=true|false", "hostPID=true|false", "hostIPC=true|false", `os={"name":"windows"}|{"name":"linux"}`,
		`volumes=[{"emptyDir":{}}]|[{"image":{}},{"hostPath":{"path":"/"}}]|[{"nfs":{}}]|[{}]`,
		context(`sysctls=[{"name":"net.ipv4.tcp_rmem"}]|[{"name":"kernel.shm_rmid_forced"}]|[{"name":"kernel.msgmax"}]`)) + "}"
}

// A control finds fields exactly when the library's check fails on the whole Pod.
func TestFindingsAgreeWithLibrary(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	passed, failed := map[policy.CheckID]bool{}, map[policy.CheckID]bool{}
	for _, version := range []string{"v1.19", "v1.24", "v1.25", "v1.31", "latest"} {
		standard := Compile(new(build.Builder), &kyvernov1.PodSecurity{Level: "restricted", Version: version}, field.NewPath("p"))
		for range 200 {
			text := randomPod(random)
			pod, err := PodOf(value.MustParse(text))
			var whole Pod
			if err != nil || json.Unmarshal([]byte(text), &whole) != nil {
				t.Fatalf("cannot read %s: %v", text, err)
			}
			for _, c := range standard {
				allowed := c.run(&whole.Metadata, &whole.Spec).Allowed
				if violations := (Standard{c}).Check(pod); allowed != (len(violations) == 0) {
					t.Fatalf("%s at %s: the library allows: %t, for %s", c.id, version, allowed, text)
				}
				passed[c.id], failed[c.id] = passed[c.id] || allowed, failed[c.id] || !allowed
				// Exempting Windows is left to the library: a search follows only a failure.
				if c.find == nil || allowed && pod.Spec.OS != nil && pod.Spec.OS.Name == "windows" {
					continue
				}
				s := search{Pod: pod, run: c.run}
				if c.find(&s); allowed != (len(s.findings) == 0) {
					t.Fatalf("%s at %s: the library allows: %t, but found %v in %s", c.id, version, allowed, s.findings, text)
				}
			}
		}
	}
	for id := range passed {
		if _, known := controls[id]; !known && id != "hostProbesAndHostLifecycle" {
			t.Errorf("the library's check %s has no control", id)
		}
	}
	for id := range controls {
		if !passed[id] || !failed[id] {
			t.Errorf("%s passed: %t, failed: %t; want both", id, passed[id], failed[id])
		}
	}
}
