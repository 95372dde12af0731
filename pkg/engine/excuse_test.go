package engine_test

import (
	"fmt"
	"strings"
	"testing"

	"sluice.dev/sluice/pkg/engine"
)

// denyIf returns a body that denies if the expression has that value.
func denyIf(expression, is string) string {
	return fmt.Sprintf(`deny: {conditions: [{key: %q, operator: Equals, value: %s}]}`, "{{ "+expression+" }}", is)
}

func TestOnlyRulesAboutObjectsExcuseAnUpdate(t *testing.T) {
	const (
		small     = `pattern: {data: {size: "<5"}}`
		notAnn    = onConfigMaps + `, exclude: {any: [{clusterRoles: [admin]}]}`
		inShop    = `, preconditions: [{key: "{{ request.namespace }}", operator: Equals, value: shop}]`
		settings  = `, context: [{name: settings, configMap: {name: settings, namespace: shop}}]`
		smallCEL  = `cel: {expressions: [{expression: "int(object.data.size) < 5"}]}`
		onlyWhen  = `, preconditions: [{key: "{{ %s }}", operator: Equals, value: %s}]`
		stored    = `{kind: ConfigMap, metadata: {name: settings, namespace: shop}, data: {frozen: "yes", who: "{{ request.userInfo.username }}"}}`
		userInCEL = `cel: {expressions: [{expression: "int(object.data.size) < 5 || request.userInfo.username == 'ann'"}]}`
	)
	for name, c := range map[string]struct{ rule, body, want string }{
		"a pattern":                      {onConfigMaps, small, "skip"},
		"a deny condition on the object": {onConfigMaps, denyIf("request.object.data.size", `"9"`), "skip"},
		"a banned kind":                  {onConfigMaps, `deny: {}`, "skip"},
		"CEL on the object":              {onConfigMaps, smallCEL, "skip"},
		"a precondition on the object":   {onConfigMaps + inShop, small, "skip"},
		"the requester in a message":     {onConfigMaps, `message: "{{ request.userInfo.username }}", ` + small, "skip"},
		"a pattern that spares admins":   {notAnn, small, "skip"},
		"a pattern with looked-up data":  {onConfigMaps + settings, `pattern: {data: {size: "{{ settings.data.frozen }}"}}`, "skip"},

		"the setting is off":             {onConfigMaps, `allowExistingViolations: false, ` + small, "fail"},
		"a match on updates":             {`match: {resources: {kinds: [ConfigMap], operations: [UPDATE]}}`, small, "fail"},
		"a match on one user":            {`match: {resources: {kinds: [ConfigMap]}, subjects: [{kind: User, name: bob}]}`, small, "fail"},
		"only admins may write":          {notAnn, `deny: {}`, "fail"},
		"admins spared, with CEL":        {notAnn, smallCEL, "fail"},
		"admins spared, preconditions":   {notAnn + inShop, small, "fail"},
		"the user in a precondition":     {onConfigMaps + fmt.Sprintf(onlyWhen, "request.userInfo.username", "bob"), small, "fail"},
		"the operation, a precondition":  {onConfigMaps + fmt.Sprintf(onlyWhen, "request.operation || 'BACKGROUND'", `"*"`), small, "fail"},
		"the user in a deny condition":   {onConfigMaps, denyIf("request.userInfo.username", "bob"), "fail"},
		"the service account":            {onConfigMaps, denyIf("serviceAccountName", `""`), "fail"},
		"roles":                          {onConfigMaps, denyIf("request.clusterRoles || 'none'", "none"), "fail"},
		"the old object":                 {onConfigMaps, denyIf("request.oldObject.data.size != '1'", "true"), "fail"},
		"the user in a pattern":          {onConfigMaps, `pattern: {data: {size: "{{ request.userInfo.username }}"}}`, "fail"},
		"the user in a context entry":    {onConfigMaps + `, context: [{name: who, variable: {jmesPath: request.userInfo.username}}]`, denyIf("who", "bob"), "fail"},
		"the user in a foreach list":     {onConfigMaps, `foreach: [{list: request.userInfo.groups, deny: {}}]`, "fail"},
		"a computed field":               {onConfigMaps + `, context: [{name: field, variable: {value: userInfo}}]`, denyIf("request.{{ field }}.username", "bob"), "fail"},
		"the root":                       {onConfigMaps, denyIf("values(@) | length(@) > `0`", "true"), "fail"},
		"the user in looked-up text":     {onConfigMaps + settings, `pattern: {data: {size: "is {{ settings.data.who }}"}}`, "fail"},
		"a freeze that is looked up":     {onConfigMaps + settings, denyIf("settings.data.frozen", `"yes"`), "fail"},
		"a freeze by the clock":          {onConfigMaps, denyIf("time_after(time_now_utc(), '2020-01-01T00:00:00Z')", "true"), "fail"},
		"the user in CEL":                {onConfigMaps, userInCEL, "fail"},
		"CEL that ignores the object":    {onConfigMaps, `cel: {expressions: [{expression: "false"}]}`, "fail"},
		"the user in a CEL precondition": {onConfigMaps + `, celPreconditions: [{name: bob, expression: "request.userInfo.username == 'bob'"}]`, smallCEL, "fail"},
	} {
		t.Run(name, func(t *testing.T) {
			big := configMap("", `size: "9"`)
			response := validate(t, engine.New(sourceCluster{newCluster(t, stored)}, engine.Options{}), review{object: big, old: big},
				clusterPolicy(`background: false, rules: [{name: r, `+c.rule+`, validate: {failureAction: Enforce, `+c.body+`}}]`))
			if len(response.Results) != 1 || response.Results[0].Status.String() != c.want {
				t.Errorf("got %q, want %s", describe(response.Results), c.want)
			}
		})
	}
}

func TestAnOldViolationExcusesNoNewContainer(t *testing.T) {
	const (
		unprivileged = `[{"=(securityContext)": {"=(privileged)": false}}]`
		pattern      = `{spec: {containers: ` + unprivileged + `, "=(ephemeralContainers)": ` + unprivileged + `}}`
		all          = `request.object.spec.[containers, ephemeralContainers][]`
	)
	bad := func(name string) string {
		return `{name: ` + name + `, image: "app:latest", securityContext: {privileged: true}}`
	}
	good := func(name string) string { return `{name: ` + name + `, image: "app:1"}` }
	podWith := func(debug []string, containers ...string) string {
		return `{apiVersion: v1, kind: Pod, metadata: {name: cart, namespace: shop}, spec: {containers: [` +
			strings.Join(containers, ", ") + `], ephemeralContainers: [` + strings.Join(debug, ", ") + `]}}`
	}
	debug := []string{bad("debug")}
	old := podWith(debug, bad("a"), good("b"))
	for kind, body := range map[string]string{
		"pattern":     `pattern: ` + pattern,
		"anyPattern":  `anyPattern: [{spec: {hostUsers: false}}, ` + pattern + `]`,
		"foreach":     `foreach: [{list: "` + all + `", ` + denyIf("element.securityContext.privileged || `false`", "true") + `}]`,
		"deny":        denyIf("contains("+all+".securityContext.privileged, `true`)", "true"),
		"images":      denyIf("contains(images.*.*[].tag, 'latest')", "true"),
		"podSecurity": `podSecurity: {level: baseline}`,
		"cel":         `cel: {expressions: [{expression: "(object.spec.containers + object.spec.?ephemeralContainers.orValue([])).all(c, !has(c.securityContext))"}]}`,
	} {
		for change, c := range map[string]struct{ object, want string }{
			"nothing changes":            {old, "skip"},
			"a good container is added":  {podWith(debug, good("c"), bad("a"), good("b")), "skip"},
			"a bad one is edited":        {strings.ReplaceAll(old, "app:latest", "other:latest"), "skip"},
			"one of two is repaired":     {podWith(debug, good("a"), good("b")), "skip"},
			"a bad container is added":   {podWith(debug, bad("a"), good("b"), bad("c")), "fail"},
			"a good one turns bad":       {podWith(debug, good("a"), bad("b")), "fail"},
			"a second bad one, to debug": {podWith([]string{bad("debug"), bad("more")}, bad("a"), good("b")), "fail"},
		} {
			t.Run(kind+"/"+change, func(t *testing.T) {
				response := validate(t, newEngine(t), review{object: c.object, old: old},
					clusterPolicy(`rules: [{name: r, match: {resources: {kinds: [Pod]}}, validate: {failureAction: Enforce, `+body+`}}]`))
				if len(response.Results) != 1 || response.Results[0].Status.String() != c.want {
					t.Errorf("got %q, want %s", describe(response.Results), c.want)
				}
			})
		}
	}
}

func TestAnOldViolationExcusesNoOther(t *testing.T) {
	const (
		baseline = `podSecurity: {level: baseline}`
		owned    = `pattern: {spec: {nodeSelector: {pool: "?*", "=(zone)": east}}}`
		either   = `deny: {conditions: {any: [{key: "{{ request.object.spec.hostPID || '' }}", operator: Equals, value: true},
			{key: "{{ request.object.spec.hostIPC || '' }}", operator: Equals, value: true}]}}`
		both       = `cel: {expressions: [{expression: "!has(object.spec.hostPID)"}, {expression: "!has(object.spec.hostIPC)"}]}`
		noHostPath = `cel: {expressions: [{expression: "object.spec.volumes.all(v, !has(v.hostPath))"}]}`
		neither    = `cel: {expressions: [{expression: "!has(object.spec.hostPID) && !has(object.spec.hostIPC)"}]}`
		tolerant   = `cel: {expressions: [{expression: "object.spec.tolerations.all(t, t.key == 'ok')"}]}`
		bothCauses = `deny: {conditions: {any: [{key: "{{ request.object.spec.hostPID }}", operator: Equals, value: true},
			{key: "{{ request.object.spec.hostIPC }}", operator: Equals, value: true}]}}`
		adds     = `deny: {conditions: [{key: "{{ request.object.spec.containers[].securityContext.capabilities.add[] }}", operator: AnyNotIn, value: [CHOWN]}]}`
		pools    = `deny: {conditions: [{key: "{{ keys(request.object.spec.nodeSelector) }}", operator: AnyNotIn, value: [pool]}]}`
		hostPath = `{name: a, hostPath: {path: /tmp}}`
		capable  = `containers: [{name: a, securityContext: {capabilities: {add: [%s]}}}]`
	)
	for name, c := range map[string]struct{ body, old, spec, want string }{
		"the old object complied":            {baseline, ``, `hostPID: true`, "fail"},
		"another control":                    {baseline, `hostPID: true`, `hostPID: true, volumes: [{name: v, hostPath: {path: /}}]`, "fail"},
		"another host path":                  {baseline, `volumes: [{name: v, hostPath: {path: /tmp}}]`, `volumes: [{name: v, hostPath: {path: /}}]`, "fail"},
		"another capability":                 {baseline, fmt.Sprintf(capable, "BPF"), fmt.Sprintf(capable, "BPF, SYS_ADMIN"), "fail"},
		"one capability fewer":               {baseline, fmt.Sprintf(capable, "BPF, SYS_ADMIN"), fmt.Sprintf(capable, "BPF"), "skip"},
		"another field of a pattern":         {owned, ``, `nodeSelector: {zone: west}`, "fail"},
		"a map appears, still lacking":       {owned, ``, `nodeSelector: {zone: east}`, "skip"},
		"one bad value for another":          {owned, `nodeSelector: {pool: a, zone: west}`, `nodeSelector: {pool: a, zone: north}`, "skip"},
		"another deny condition":             {either, `hostPID: true`, `hostPID: true, hostIPC: true`, "fail"},
		"another CEL expression":             {both, `hostPID: true`, `hostPID: true, hostIPC: true`, "fail"},
		"a second volume, in one expression": {noHostPath, `volumes: [` + hostPath + `]`, `volumes: [` + hostPath + `, {name: b, hostPath: {path: /}}]`, "fail"},
		"a volume that complies":             {noHostPath, `volumes: [` + hostPath + `]`, `volumes: [{name: b, emptyDir: {}}, ` + hostPath + `]`, "skip"},
		"a second field, in one expression":  {neither, `hostPID: true`, `hostPID: true, hostIPC: true`, "fail"},
		"an unrelated field":                 {neither, `hostPID: true`, `hostPID: true, priority: 1`, "skip"},
		"a second unnamed element":           {tolerant, `tolerations: [{key: a}]`, `tolerations: [{key: b}, {key: a}]`, "fail"},
		"an unnamed element is edited":       {tolerant, `tolerations: [{key: a}]`, `tolerations: [{key: a, value: b}]`, "skip"},
		"one of two causes is repaired":      {bothCauses, `hostPID: true, hostIPC: true`, `hostPID: false, hostIPC: true`, "skip"},
		"a second capability, in a deny":     {adds, fmt.Sprintf(capable, "BPF"), fmt.Sprintf(capable, "BPF, SYS_ADMIN"), "fail"},
		"an allowed capability":              {adds, fmt.Sprintf(capable, "BPF"), fmt.Sprintf(capable, "BPF, CHOWN"), "skip"},
		"a second key of a map":              {pools, `nodeSelector: {a: b}`, `nodeSelector: {a: b, c: d}`, "fail"},
		"an allowed key of a map":            {pools, `nodeSelector: {a: b}`, `nodeSelector: {a: b, pool: d}`, "skip"},
		"another element without name":       {`foreach: [{list: request.object.spec.tolerations, deny: {}}]`, `tolerations: [{key: a}]`, `tolerations: [{key: a}, {key: b}]`, "fail"},
		"another scalar of a pattern's":      {`pattern: {spec: {dnsConfig: {searches: ["*.local"]}}}`, `dnsConfig: {searches: [a]}`, `dnsConfig: {searches: [a, b]}`, "fail"},
	} {
		t.Run(name, func(t *testing.T) {
			const pod = `{apiVersion: v1, kind: Pod, metadata: {name: cart, namespace: shop}, spec: {%s}}`
			response := validate(t, newEngine(t), review{object: fmt.Sprintf(pod, c.spec), old: fmt.Sprintf(pod, c.old)},
				clusterPolicy(`rules: [{name: r, match: {resources: {kinds: [Pod]}}, validate: {failureAction: Enforce, `+c.body+`}}]`))
			if len(response.Results) != 1 || response.Results[0].Status.String() != c.want {
				t.Errorf("got %q, want %s", describe(response.Results), c.want)
			}
		})
	}
}

func TestVariablesDoNotExcuseANewViolation(t *testing.T) {
	for _, key := range []string{"images.containers.app.tag", "tag"} {
		policy := clusterPolicy(`rules: [{name: r, match: {resources: {kinds: [Pod]}},
			context: [{name: tag, variable: {jmesPath: "split(request.object.spec.containers[0].image, ':')[1]"}}],
			validate: {failureAction: Enforce, ` + denyIf(key, "latest") + `}}]`)
		for old, denied := range map[string]bool{"app:stable": true, "app:latest": false} {
			if response := validate(t, newEngine(t), review{object: pod("app:latest"), old: pod(old)}, policy); response.Denied() != denied {
				t.Errorf("%s, updated from %s: got %s", key, old, describe(response.Results))
			}
		}
	}
}

func TestWhatAnExceptionAllowedIsNoOldViolation(t *testing.T) {
	const (
		pattern     = `pattern: {spec: {=(hostNetwork): false}}`
		podSecurity = `podSecurity: {level: baseline, version: latest}`
		onlyVPN     = anyKind + `, conditions: {all: [{key: "{{ request.object.spec.containers[].image }}", operator: AllIn, value: ["corp/vpn:*"]}]}`
		byImages    = anyKind + `, conditions: {all: [{key: "{{ images.containers.app.name }}", operator: Equals, value: vpn}]}`
		namespaces  = `, podSecurity: [{controlName: Host Namespaces}]`
	)
	running := func(image, labels string) string {
		return `{apiVersion: v1, kind: Pod, metadata: {name: cart, namespace: shop, labels: {` + labels + `}},
			spec: {hostNetwork: true, containers: [{name: app, image: "` + image + `"}]}}`
	}
	vpn, other := running("corp/vpn:1", ""), running("busybox:1", "")
	for name, c := range map[string]struct {
		body, exception, old, object string
		denied                       bool
	}{
		"the conditions stop holding": {pattern, onlyVPN, vpn, other, true},
		"they read the images":        {pattern, byImages, vpn, other, true},
		"a selected label is removed": {pattern, `match: {any: [{resources: {kinds: [Pod], selector: {matchLabels: {a: b}}}}]}`, running("busybox:1", "a: b"), other, true},
		"it covered one control":      {podSecurity, onlyVPN + namespaces, vpn, other, true},
		"it still covers the object":  {pattern, onlyVPN, vpn, running("corp/vpn:2", ""), false},
		"it still covers one control": {podSecurity, anyKind + `, podSecurity: [{controlName: HostPath Volumes}]`, vpn, other, false},
		"it never covered the object": {pattern, onlyVPN, running("busybox:0", ""), other, false},
		"it is about the change":      {pattern, anyKind + `, conditions: {all: [{key: "{{ request.object.spec }}", operator: Equals, value: "{{ request.oldObject.spec }}"}]}`, vpn, other, false},
		"it covers only the creation": {pattern, `match: {any: [{resources: {kinds: [Pod], operations: [CREATE]}}]}`, vpn, other, false},
	} {
		t.Run(name, func(t *testing.T) {
			e := newEngine(t)
			policy := clusterPolicy(`rules: [{name: r, ` + onPods + `, validate: {failureAction: Enforce, ` + c.body + `}}]`)
			set := excepting(t, e, policy, exceptsAll+c.exception)
			response, err := e.Validate(t.Context(), set, review{object: c.object, old: c.old}.decode(t, e))
			if err != nil || response.Denied() != c.denied {
				t.Errorf("got %q, %v; want denied: %t", describe(response.Results), err, c.denied)
			}
		})
	}
}
