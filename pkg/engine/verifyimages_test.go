package engine_test

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"

	"sluice.dev/sluice/pkg/engine"
)

const (
	imageVerified = "pass: image verified"
	keptViolation = "skip: skipping the rule evaluation as pre-existing violations are allowed"
)

var keyA = attestedBy(keysOf("a"))

// notSigned is the verdict on an image that the first attestor has not signed.
func notSigned(image string) string {
	return "fail: failed to verify image " + image + ": .attestors[0].entries[0].keys: no signatures found; denied"
}

func TestVerifyImages(t *testing.T) {
	const (
		failed = "fail: failed to verify image "
		ignore = `failurePolicy: Ignore, `
	)
	anyOf := func(count int, attestors ...string) string {
		return fmt.Sprintf(`attestors: [{count: %d, entries: [%s]}]`, count, strings.Join(attestors, ", "))
	}
	skipping := func(pattern string) string { return imageRule(``, `skipImageReferences: ["`+pattern+`"], `+keyA) }
	keyless := imageRule(``, attestedBy(`{keyless: {subject: "ci*", issuer: "https://ci", rekor: {url: "https://log"}}}`))
	byA, otherContent := imageRule(``, keyA), digestOfTag("other")
	for name, c := range map[string]struct{ spec, object, want string }{
		"signed":                    {byA, podOfImages("r.io/a:v1", "r.io/a-b:v1"), imageVerified},
		"one of two is not":         {byA, podOfImages("r.io/a:v1", "r.io/b:v1"), notSigned("r.io/b:v1")},
		"an image twice fails once": {byA, podOfImages("r.io/b:v1", "r.io/b:v1"), notSigned("r.io/b:v1")},
		"by digest":                 {byA, podOfImages("r.io/b@" + otherContent), notSigned("r.io/b@" + otherContent)},
		"no image is selected":      {byA, podOfImages("r.org/b:v1"), ""},
		"nor with preconditions":    {imageRule(`preconditions: [{key: a, operator: Equals, value: b}], `, keyA), podOfImages("r.org/b:v1"), ""},
		"a mounted image":           {byA, `{apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {volumes: [{name: v, image: {reference: "r.io/b:v1"}}]}}`, notSigned("r.io/b:v1")},
		"a controller's template": {byA,
			`{apiVersion: apps/v1, kind: Deployment, metadata: {name: d}, spec: {template: ` + podOfImages("r.io/b:v1") + `}}`, notSigned("r.io/b:v1")},
		"a forged annotation": {byA, strings.Replace(podOfImages("r.io/b:v1"), "name: cart", `annotations: {kyverno.io/verify-images: '{"r.io/b:v1":"pass"}'}`, 1), notSigned("r.io/b:v1")},

		"a pattern for tags holds once pinned": {imageRule(``, `imageReferences: ["r.io/b:v1"], `+keyA), podOfImages("r.io/b:v1"), notSigned("r.io/b:v1")},
		"and for a bare digest":                {imageRule(``, `imageReferences: ["r.io/b:*"], `+keyA), podOfImages("r.io/b@" + otherContent), notSigned("r.io/b@" + otherContent)},
		"another spelling of Docker Hub":       {imageRule(``, `imageReferences: ["index.docker.io/library/b*"], `+keyA), podOfImages("b"), notSigned("docker.io/b:latest")},
		"another spelling of a host":           {imageRule(``, `imageReferences: ["r.io/*"], `+keyA), podOfImages("R.io:443/b:v1"), notSigned("R.io:443/b:v1")},
		"a pattern's rare spelling":            {imageRule(``, `imageReferences: ["R.io:443/*"], `+keyA), podOfImages("r.io/b:v1"), notSigned("r.io/b:v1")},
		"a rare host in the pattern":           {imageRule(``, `imageReferences: ["registry-1.docker.io/*"], `+keyA), podOfImages("b"), notSigned("docker.io/b:latest")},
		"a rare host in the image":             {imageRule(``, `imageReferences: ["docker.io/*"], `+keyA), podOfImages("registry-1.docker.io/b"), notSigned("registry-1.docker.io/b:latest")},
		"registry.* does not skip Docker Hub":  {imageRule(``, `imageReferences: ["*"], skipImageReferences: ["registry.*"], `+keyA), podOfImages("b"), notSigned("docker.io/b:latest")},
		"another spelling of a port":           {imageRule(``, `imageReferences: ["r.io/*"], `+keyA), podOfImages("r.io:0443/b:v1"), notSigned("r.io:0443/b:v1")},
		"preconditions that pinning would undo": {
			imageRule(`preconditions: [{key: "{{ request.object.spec.containers[0].image }}", operator: Equals, value: "r.io/b:v1"}], `, keyA),
			podOfImages("r.io/b:v1"), notSigned("r.io/b:v1")},

		"skipped":                            {skipping("r.io/b*"), podOfImages("r.io/b:v1"), "skip: image skipped, skipped images: r.io/b:v1"},
		"skipped beside a signed image":      {skipping("r.io/b:*"), podOfImages("r.io/b:v1", "r.io/a:v1"), imageVerified + ", skipped images: r.io/b:v1"},
		"a skipped tag, pinned":              {skipping("r.io/b:v1"), podOfImages("r.io/b:v1"), "skip: image skipped, skipped images: r.io/b:v1"},
		"a skipped tag before other content": {skipping("r.io/b:v1"), podOfImages("r.io/b:v1@" + otherContent), notSigned("r.io/b:v1")},

		"every key of a string": {imageRule(``, attestedBy(keysOf("a", "b"))), podOfImages("r.io/a:v1"), failed + "r.io/a:v1: .attestors[0].entries[1].keys: no signatures found; denied"},
		"enough keys":           {imageRule(``, anyOf(2, keysOf("a", "b", "c"))), podOfImages("r.io/a-c:v1"), imageVerified},
		"a key counts once":     {imageRule(``, anyOf(2, keysOf("a", "a"))), podOfImages("r.io/a:v1"), failed + "r.io/a:v1: .attestors[0].entries[1].keys: this signer has been counted already; denied"},
		"a nested set": {imageRule(``, attestedBy(keysOf("a"), `{attestor: {entries: [`+keysOf("b")+`]}}`)), podOfImages("r.io/a:v1"),
			failed + "r.io/a:v1: .attestors[0].entries[1].attestor.entries[0].keys: no signatures found; denied"},
		"a key in a Secret": {imageRule(``, attestedBy(`{keys: {secret: {namespace: shop, name: key}}}`)), podOfImages("r.io/a:v1"), imageVerified},
		"a missing Secret": {imageRule(``, attestedBy(`{keys: {publicKeys: "k8s://shop/lost"}}`)), podOfImages("r.io/a:v1"),
			failed + `r.io/a:v1: .attestors[0].entries[0].keys: failed to load public key from k8s://shop/lost: Secret "lost" not found; denied`},
		"a key in a variable": {imageRule(fmt.Sprintf(`context: [{name: k, variable: {value: %q}}], `, keyPEM("a")), attestedBy(`{keys: {publicKeys: "{{ k }}"}}`)), podOfImages("r.io/b:v1"), notSigned("r.io/b:v1")},
		"an identity":         {keyless, podOfImages("r.io/ci1:v1"), imageVerified},
		"another identity":    {keyless, podOfImages("r.io/eve:v1"), failed + "r.io/eve:v1: .attestors[0].entries[0].keyless: subject mismatch: expected ci*, received eve; denied"},
		"annotations":         {imageRule(``, `annotations: {env: test}, `+keyA), podOfImages("r.io/a:v1"), failed + "r.io/a:v1: .attestors[0].entries[0].keys: no signature matched the required annotations; denied"},
		"the older key":       {imageRule(``, fmt.Sprintf(`imageReferences: [], image: "r.io/*", key: %q`, keyPEM("a"))), podOfImages("r.io/b:v1"), notSigned("r.io/b:v1")},
		"the older subject":   {imageRule(``, `subject: ci`), podOfImages("r.io/eve:v1"), failed + "r.io/eve:v1: .attestors[0].entries[0].keyless: subject mismatch: expected ci, received eve; denied"},
		"each entry has its own images": {imageRule(``, `imageReferences: ["r.io/a*"], `+keyA, `imageReferences: ["r.io/b*"], `+attestedBy(keysOf("b"))),
			podOfImages("r.io/a:v1", "r.io/b:v1"), imageVerified},

		"a digest is required":             {imageRule(``, `mutateDigest: false, `+keyA), podOfImages("r.io/a:v1"), "fail: missing digest for r.io/a:v1; denied"},
		"or is not":                        {imageRule(``, `mutateDigest: false, verifyDigest: false, `+keyA), podOfImages("r.io/a:v1"), imageVerified},
		"required excuses no signature":    {imageRule(``, `required: false, `+keyA), podOfImages("r.io/b:v1"), notSigned("r.io/b:v1")},
		"required, with no attestors":      {imageRule(``, `required: true`), podOfImages("r.io/b:v1"), "fail: unverified image r.io/b:v1: the entry has no attestors, and required is true; denied"},
		"required, and met by other entry": {imageRule(``, `required: true`, keyA), podOfImages("r.io/a:v1"), imageVerified},
		"audited":                          {imageRule(``, `failureAction: Audit, mutateDigest: false, `+keyA), podOfImages("r.io/a:v1"), "fail: missing digest for r.io/a:v1"},

		"a registry is down":          {byA, podOfImages("down.io/a:v1"), "error: failed to update digest of down.io/a:v1: unreachable; denied"},
		"and that is ignored":         {ignore + byA, podOfImages("down.io/a:v1"), "error: failed to update digest of down.io/a:v1: unreachable"},
		"but not an image beside it":  {ignore + byA, podOfImages("down.io/a:v1", "r.io/b:v1"), notSigned("r.io/b:v1")},
		"nor a missing tag":           {ignore + byA, podOfImages("r.io/a:gone"), "fail: failed to update digest of r.io/a:gone: image tag not found; denied"},
		"nor a reference that is bad": {ignore + byA, podOfImages("r.io/b:v1", "r.io/:"), `fail: failed to extract images: /spec/containers/1/image: bad image "r.io/:": invalid reference format; denied`},
	} {
		e := imageEngine(t, new(signedImages))
		if _, got := pinAndVerify(t, e, compile(t, e, clusterPolicy(c.spec)), review{object: c.object}); got != c.want {
			t.Errorf("%s:\ngot  %s\nwant %s", name, got, c.want)
		}
	}
}

func TestVerifyAttestations(t *testing.T) {
	const (
		clean, dirty = `{"critical": 0, "repo": "a"}`, `{"critical": 2, "repo": "b"}`
		failed       = "fail: failed to verify image r.io/a:v1: "
		short        = failed + "image attestations verification failed, verifiedCount: 0, requiredCount: 1, error: .attestations[0].attestors[0].entries[0].keys: "
		unmet        = short + "attestation checks failed for r.io/a:v1 and predicate scan: "
		deny         = `validate: {message: "{{ scan.critical }} findings", deny: {conditions: {any: [{key: "{{ scan.critical }}", operator: GreaterThan, value: 0}]}}}`
	)
	where := func(key, value string) string {
		return `attestations: [{type: scan, ` + keyA + `, conditions: [{all: [{key: "{{ ` + key + ` }}", operator: Equals, value: ` + value + `, message: "not so"}]}]}]`
	}
	named := `attestations: [{type: scan, name: scan, ` + keyA + `}], ` + deny
	for name, c := range map[string]struct {
		entry      string
		statements []string
		want       string
	}{
		"the conditions hold":            {where("critical", "0"), []string{clean}, imageVerified},
		"every statement must meet them": {where("critical", "0"), []string{clean, dirty}, unmet + "not so; denied"},
		"there is no statement":          {where("critical", "0"), nil, short + "no signatures found; denied"},
		"the image is a variable":        {where("repo", `"{{ image.name }}"`), []string{clean}, imageVerified},
		"which no statement replaces":    {where("repo", `"{{ image.name }}"`), []string{`{"repo": "b", "image": {"name": "b"}}`}, unmet + "not so; denied"},
		"a statement's text stays text":  {where("repo", "a"), []string{`{"repo": "{{ image.name }}"}`}, unmet + "not so; denied"},
		"a predicate that is no object":  {where("critical", "0"), []string{`[]`}, short + "failed to check attestations: the predicate is not an object; denied"},
		"validate allows":                {named, []string{clean}, imageVerified},
		"validate sees every statement":  {named, []string{clean, dirty}, failed + "validation in verifyImages failed: 2 findings; denied"},
		"the older key signs them":       {fmt.Sprintf(`key: %q, attestations: [{predicateType: scan}]`, keyPEM("b")), []string{clean}, short + "no signatures found; denied"},
	} {
		e := imageEngine(t, &signedImages{statements: c.statements})
		if _, got := pinAndVerify(t, e, compile(t, e, clusterPolicy(imageRule(``, c.entry))), review{object: podOfImages("r.io/a:v1")}); got != c.want {
			t.Errorf("%s:\ngot  %s\nwant %s", name, got, c.want)
		}
	}

	for _, entry := range []string{where("critical", "0"), named} {
		images := &signedImages{statements: []string{dirty}}
		e := imageEngine(t, images)
		set, request := compile(t, e, clusterPolicy(imageRule(``, entry))), review{object: podOfImages("r.io/a:v1")}
		for range 2 {
			if _, got := pinAndVerify(t, e, set, request); !strings.HasSuffix(got, "denied") {
				t.Errorf("a bad statement, cached or not, gave %s", got)
			}
		}
		images.statements = []string{clean}
		if _, got := pinAndVerify(t, e, set, request); got != imageVerified {
			t.Errorf("a statement that has been replaced gave %s", got)
		}
	}
}

func TestImageExtractors(t *testing.T) {
	for name, c := range map[string]struct{ extractors, spec, want, pinned string }{
		"a field":             {`{path: /spec/image}`, `image: "r.io/a:v1"`, imageVerified, withDigest("r.io/a:v1")},
		"a list of strings":   {`{path: "/spec/all/*"}`, `all: ["r.io/a:v1", "r.io/b:v1"]`, notSigned("r.io/b:v1"), withDigest("r.io/b:v1")},
		"a repeated key":      {`{path: "/spec/all/*", value: i, key: k}`, `all: [{k: x, i: "r.io/b:v1"}, {k: x, i: "r.io/a:v1"}]`, notSigned("r.io/b:v1"), withDigest("r.io/b:v1")},
		"a repeated name":     {`{path: /spec/x}, {path: /spec/z}`, `x: "r.io/b:v1", z: "r.io/a:v1"`, notSigned("r.io/b:v1"), withDigest("r.io/b:v1")},
		"a prefix is kept":    {`{path: /spec/url, jmesPath: "trim_prefix(@, 'oci://')"}`, `url: "oci://r.io/a:v1"`, imageVerified, "oci://" + withDigest("r.io/a:v1")},
		"nowhere to pin":      {`{path: /spec/name, jmesPath: "join('', ['r.io/', @])"}`, `name: "a:v1"`, "fail: missing digest for r.io/a:v1; denied", ""},
		"nothing there":       {`{path: /spec/a/b}, {path: /spec/c}`, `c: 1`, "", ""},
		"no list":             {`{path: "/spec/c/*"}`, `c: 1`, "fail: failed to extract images: /spec/c: invalid type: * needs a list or an object; denied", ""},
		"no key":              {`{path: /spec, value: i, key: k}`, `i: "r.io/a:v1"`, "fail: failed to extract images: /spec/i: invalid key: there is no k beside the image; denied", ""},
		"no string results":   {`{path: /spec/i, jmesPath: "length(@)"}`, `i: a`, "fail: failed to extract images: /spec/i: jmespath length(@) must produce a string, but produced 1; denied", ""},
		"images is the lists": {`{path: /spec, value: i, key: k, name: steps}`, `k: debug, i: "r.io/b:v1"`, "skip: preconditions not met", ""},
	} {
		more := onConfigMaps + `, imageExtractors: {ConfigMap: [` + c.extractors + `]}, ` +
			`preconditions: [{key: "{{ images.steps.debug.name || 'none' }}", operator: NotEquals, value: b}], `
		e := imageEngine(t, new(signedImages))
		resource := `{apiVersion: v1, kind: ConfigMap, metadata: {name: c}, spec: {` + c.spec + `}}`
		patch, got := pinAndVerify(t, e, compile(t, e, clusterPolicy(imageRule(more, keyA))), review{object: resource})
		if got != c.want || (patch == "") != (c.pinned == "") || !strings.Contains(patch, c.pinned) {
			t.Errorf("%s:\ngot  %s, %s\nwant %s, %s", name, got, patch, c.want, c.pinned)
		}
	}
}

func TestVerifyImagesOnUpdate(t *testing.T) {
	pinned, tagged := podOfImages(withDigest("r.io/b:v1")), podOfImages("r.io/b:v1")
	with := func(pod, metadata string) string {
		return strings.Replace(pod, "name: cart", "name: cart, "+metadata, 1)
	}
	deployment := func(replicas int, pod string) string {
		return fmt.Sprintf(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: d}, spec: {replicas: %d, template: %s}}`, replicas, pod)
	}
	debugged := func(pod, image string) review {
		now := strings.Replace(pod, "spec: {", `spec: {ephemeralContainers: [{name: d, image: "`+image+`"}], `, 1)
		return review{object: now, old: pod, resource: "pods", subresource: "ephemeralcontainers"}
	}
	const labelled = `match: {any: [{resources: {kinds: [Pod], selector: {matchLabels: {env: prod}}}}]}, `
	byA := imageRule(``, keyA)
	for name, c := range map[string]struct {
		spec   string
		review review
		want   string
		pins   int
	}{
		"a new image":                 {byA, review{object: tagged, old: podOfImages("r.io/a:v1")}, notSigned("r.io/b:v1"), 1},
		"a digest that stays":         {byA, review{object: pinned, old: pinned}, keptViolation, 0},
		"and cannot be asked about":   {byA, review{object: podOfImages(withDigest("down.io/a:v1")), old: podOfImages(withDigest("down.io/a:v1"))}, keptViolation, 0},
		"in one more container":       {byA, review{object: podOfImages(withDigest("r.io/b:v1"), withDigest("r.io/b:v1")), old: pinned}, notSigned("r.io/b:v1"), 0},
		"a tag that stays":            {byA, review{object: tagged, old: tagged}, notSigned("r.io/b:v1"), 0},
		"a Pod is not restarted":      {byA, review{object: podOfImages("r.io/a:v1"), old: podOfImages("r.io/a:v1")}, imageVerified, 0},
		"a Deployment is pinned":      {byA, review{object: deployment(1, podOfImages("r.io/a:v1")), old: deployment(1, podOfImages("r.io/a:v1"))}, imageVerified, 1},
		"scaling down":                {byA, review{object: deployment(0, tagged), old: deployment(1, tagged)}, keptViolation, 0},
		"scaling up":                  {byA, review{object: deployment(2, tagged), old: deployment(1, tagged)}, notSigned("r.io/b:v1"), 1},
		"removing a finalizer":        {byA, review{object: tagged, old: with(tagged, "finalizers: [a]")}, keptViolation, 0},
		"coming under the rule":       {imageRule(labelled, keyA), review{object: with(pinned, "labels: {env: prod}"), old: pinned}, notSigned("r.io/b:v1"), 0},
		"a signed debug container":    {byA, debugged(podOfImages("r.io/a:v1"), "r.io/a:v2"), imageVerified, 1},
		"in a Pod that is not signed": {byA, debugged(tagged, "r.io/a:v2"), keptViolation, 1},
		"an unsigned debug container": {byA, debugged(tagged, "r.io/b:v2"), notSigned("r.io/b:v2"), 1},
		"a deletion":                  {byA, review{old: tagged}, "", 0},
		"a change of what is demanded": {imageRule(``, `subject: "{{ request.object.metadata.labels.team }}"`),
			review{object: with(pinned, "labels: {team: a}"), old: with(pinned, "labels: {team: b}")},
			"fail: failed to verify image r.io/b:v1: .attestors[0].entries[0].keyless: subject mismatch: expected a, received b; denied", 0},
	} {
		e := imageEngine(t, new(signedImages))
		patch, got := pinAndVerify(t, e, compile(t, e, clusterPolicy(c.spec)), c.review)
		if got != c.want || strings.Count(patch, "@sha256:") != c.pins {
			t.Errorf("%s:\ngot  %s, with the patch %s\nwant %s, with %d pins", name, got, patch, c.want, c.pins)
		}
	}
}

func TestExceptionFreesOnlyItsImage(t *testing.T) {
	const forB = exceptsAll + anyKind + `, conditions: {all: [{key: "{{ images.containers.*.name }}", operator: AnyIn, value: [b]}]}`
	for name, c := range map[string]struct{ exception, object, want string }{
		"alone":                    {forB, podOfImages("r.io/b:v1"), skippedByA},
		"beside a signed image":    {forB, podOfImages("r.io/b:v1", "r.io/a:v1"), imageVerified},
		"beside an unsigned image": {forB, podOfImages("r.io/b:v1", "r.io/c:v1"), notSigned("r.io/c:v1")},
		"for the whole object":     {exceptsAll + anyKind, podOfImages("r.io/b:v1", "r.io/c:v1"), skippedByA},
	} {
		e := imageEngine(t, new(signedImages))
		patch, got := pinAndVerify(t, e, excepting(t, e, clusterPolicy(imageRule(``, keyA)), c.exception), review{object: c.object})
		if got != c.want || strings.Contains(patch, "r.io/b") {
			t.Errorf("%s:\ngot  %s, with the patch %s\nwant %s", name, got, patch, c.want)
		}
	}
}

func TestOnlyAScanAcceptsATagThatWasNotPinned(t *testing.T) {
	e := imageEngine(t, new(signedImages))
	set := compile(t, e, clusterPolicy(imageRule(``, `verifyDigest: false, `+keyA)))
	for scanned, want := range map[bool]string{true: imageVerified, false: "fail: missing digest for r.io/a:v1"} {
		var steps []string
		explain := func(_ *engine.Rule, step string) { steps = append(steps, step) }
		request, err := engine.NewRequest(engine.Input{Operation: admissionv1.Create, Object: object(t, podOfImages("r.io/a:v1")), Scanned: scanned, Explain: explain})
		if err != nil {
			t.Fatal(err)
		}
		response, err := e.Validate(t.Context(), set, request)
		if got := describe(response.Results); err != nil || got != want || slices.Contains(steps, "image r.io/a:v1 passes") != scanned {
			t.Errorf("scanned is %v: got %s, %v and the steps %q, want %s", scanned, got, err, steps, want)
		}
	}
}

// If the tags were resolved one after the other, the first would wait for ever.
func TestImagesAreFetchedSideBySide(t *testing.T) {
	var all sync.WaitGroup
	all.Add(3)
	e := imageEngine(t, &signedImages{resolving: func() { all.Done(); all.Wait() }})
	set := compile(t, e, clusterPolicy(imageRule(``, keyA)))
	if _, got := pinAndVerify(t, e, set, review{object: podOfImages("r.io/a:v1", "r.io/a:v2", "r.io/a:v3")}); got != imageVerified {
		t.Errorf("got %s", got)
	}
}

func TestWhatVerifyImagesAsksOfRegistries(t *testing.T) {
	secondOfTwo := `attestors: [{count: 1, entries: [` + keysOf("b", "a") + `]}]`
	pod := strings.Replace(podOfImages("r.io/a:v1"), "spec: {", "spec: {imagePullSecrets: [{name: own}], ", 1)
	for entry, want := range map[string]int{secondOfTwo: 2, `useCache: false, ` + secondOfTwo: 4} {
		images := new(signedImages)
		e := imageEngine(t, images)
		set := compile(t, e, shopPolicy(imageRule(``, `cosignOCI11: true, repository: r.io/sigs, imageRegistryCredentials: {secrets: [pull]}, `+entry)))
		for range 2 {
			pinAndVerify(t, e, set, review{object: pod})
		}
		if len(images.fetched) != want {
			t.Fatalf("two reviews made %d fetches, want %d", len(images.fetched), want)
		}
		q := images.fetched[0]
		const fields = "%s %d %s %v %t"
		got := fmt.Sprintf(fields, q.Digest, q.Formats, q.SignatureRepository, q.Access.Secrets, q.Access.Tenant)
		want := fmt.Sprintf(fields, digestOfTag("r.io/a:v1"), []engine.SignatureFormat{engine.CosignReferrers, engine.CosignTags}, "r.io/sigs",
			[]engine.SecretName{{Namespace: "shop", Name: "pull"}, {Namespace: "shop", Name: "own"}}, true)
		if got != want {
			t.Errorf("got the query %s, want %s", got, want)
		}
	}
}

func TestVerifyImagesFaults(t *testing.T) {
	const at = "spec.rules[0].verifyImages[0]"
	for entry, want := range map[string]string{
		`failureAction: Audit`:                                at + ".mutateDigest: Invalid value: mutateDigest must be set to false for ‘Audit’ failure action",
		`imageReferences: []`:                                 at + ": Invalid value: An image reference is required",
		`imageReferences: ["{{ request.name }}"]`:             at + ".imageReferences: Invalid value: a rule should not have variables in image reference section",
		`type: Docker`:                                        at + `.type: Unsupported value: "Docker"`,
		`attestors: [{}]`:                                     at + ".attestors[0]: Invalid value: An entry is required",
		attestedBy(`{keys: {kms: "awskms:///a"}}`):            at + ".attestors[0].entries[0].keys.kms: Forbidden: keys at awskms:// are not supported: give the public key itself",
		`key: "https://example.com/key.pub"`:                  at + ".key: Forbidden: keys at https:// are not supported",
		`key: k8s://shop/key, subject: a`:                     at + ".key: Invalid value: a key has no issuer",
		attestedBy(`{keys: {publicKeys: "k8s://ops/key"}}`):   at + ".attestors[0].entries[0].keys.publicKeys: Forbidden: a policy in namespace shop can use only the Secrets of that namespace",
		`imageRegistryCredentials: {providers: [amazon]}`:     at + ".imageRegistryCredentials.providers[0]: Forbidden: a namespaced policy cannot use Sluice's own logins",
		`type: Notary, ` + keyA:                               "Keys field is not allowed for type notary",
		`type: Notary, attestations: [{type: a}]`:             at + ".attestations[0].attestors: Required value",
		`attestations: [{name: a}]`:                           at + ".attestations[0].type: Required value: missing type",
		`attestations: [{type: a, conditions: {all: []}}]`:    at + ".attestations[0].conditions: Invalid value: must be a list",
		`validate: {deny: {}}`:                                at + ".validate: Invalid value: validate tests attestations, and the entry has none",
		attestedBy(`{keys: {publicKeys: "{{ unknown.a }}"}}`): "variable 'unknown.a' must start with",
	} {
		if _, err := newEngine(t).Compile(object(t, shopPolicy(imageRule(``, entry)))); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s:\ngot  %v\nwant %s", entry, err, want)
		}
	}
}

func TestVerifyImagesNeedsTheRightToItsSecrets(t *testing.T) {
	for entry, refused := range map[string]bool{
		keyA: false,
		attestedBy(`{keys: {secret: {namespace: shop, name: key}}}`):             true,
		attestedBy(`{attestor: {entries: [{keys: {kms: "k8s://shop/key"}}]}}`):   true,
		attestedBy(`{keys: {publicKeys: "{{ request.object.metadata.name }}"}}`): true,
		`key: k8s://shop/key`:                         true,
		`imageRegistryCredentials: {secrets: [pull]}`: true,
	} {
		policy := shopPolicy(imageRule(`match: {any: [{resources: {kinds: [ConfigMap]}}]}, `, entry))
		if got := checkAuthor(t, newTenantCluster(t), "tenant", policy, ""); (got != "") != refused || refused && !strings.Contains(got, "secrets") {
			t.Errorf("%s: the tenant got %q", entry, got)
		}
		if got := checkAuthor(t, newTenantCluster(t), "owner", policy, ""); got != "" {
			t.Errorf("%s: the owner got %q", entry, got)
		}
	}
}

func TestVerifyImagesIsSentDebugContainersAndNoScale(t *testing.T) {
	set := compile(t, newEngine(t), clusterPolicy(imageRule(`match: {any: [{resources: {kinds: [Pod, Deployment]}}]}, `, keyA)))
	var got []string
	for _, subscription := range set.Programs()[0].Rules[0].Implied {
		got = append(got, subscription.Subresource)
	}
	if !slices.Contains(got, "ephemeralcontainers") || slices.Contains(got, "scale") {
		t.Errorf("got the subresources %q", got)
	}
}
