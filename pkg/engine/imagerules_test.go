package engine_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	admissionv1 "k8s.io/api/admission/v1"

	"sluice.dev/sluice/pkg/engine"
)

// inBothLanguages returns policies named p, which ask for the key a on the images that a glob selects.
func inBothLanguages(glob string) map[string]string {
	return map[string]string{
		"classic": clusterPolicy(`failurePolicy: Ignore, ` + imageRule(``, `imageReferences: ["`+glob+`"], `+keyA)),
		"CEL":     ivpol(`failurePolicy: Ignore, matchImageReferences: [{glob: "` + glob + `"}], ` + signedByA),
	}
}

func renamedTo(name, policy string) string {
	return strings.Replace(policy, "{name: p", "{name: "+name, 1)
}

func TestARegistryThatHangsExcusesNoOtherPolicy(t *testing.T) {
	for language, hanging := range inBothLanguages("r.io/slow*") {
		synctest.Test(t, func(t *testing.T) {
			e, images := withNamedImages(t)
			images.meet = func(ctx context.Context, repository string) error {
				if repository == "r.io/slow" {
					<-ctx.Done()
				}
				time.Sleep(2 * time.Second)
				return ctx.Err()
			}
			ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
			defer cancel()
			ordinary := clusterPolicy(`rules: [{name: r, match: {any: [{resources: {kinds: [Pod]}}]}, validate: {pattern: {kind: Pod}}}]`)
			set := compile(t, e, renamedTo("a", hanging), renamedTo("b", ordinary), renamedTo("c", inBothLanguages("r.io/b*")[language]))
			response, err := e.Validate(ctx, set, review{object: podRunning(byDigest("slow"), byDigest("b"))}.decode(t, e))
			var got []string
			for _, result := range response.Results {
				got = append(got, result.Rule.Program.Key.Name+" "+result.Status.String())
			}
			if want := []string{"a error", "b pass", "c fail"}; err != nil || !slices.Equal(got, want) || !response.Denied() {
				t.Errorf("%s: got %s, %v, want %q and a denial", language, describe(response.Results), err, want)
			}
		})
	}
}

// If the policies took turns, the first would wait for ever.
func TestPoliciesPinSideBySide(t *testing.T) {
	var all sync.WaitGroup
	all.Add(2)
	e := imageEngine(t, &signedImages{resolving: func() { all.Done(); all.Wait() }})
	set := compile(t, e, renamedTo("a", inBothLanguages("r.io/a:v1")["classic"]), renamedTo("b", inBothLanguages("r.io/a:v2")["CEL"]))
	response, images := admitImages(t, e, set, review{object: podOfImages("r.io/a:v1", "other.io/a:v1", "r.io/a:v2")})
	if want := []string{withDigest("r.io/a:v1"), "other.io/a:v1", withDigest("r.io/a:v2")}; response.Denied() || !slices.Equal(images, want) {
		t.Errorf("got %q and %s, want %q", images, describe(response.Results), want)
	}
}

func TestPinningHidesNoImageFromARuleForItsTag(t *testing.T) {
	pinning := clusterPolicy(imageRule(``, `required: false`))
	for _, name := range []string{"a", "b"} { // only the first is signed
		tag := "r.io/" + name + ":v1"
		for language, forTag := range map[string]string{
			"classic": clusterPolicy(imageRule(`preconditions: [{key: "{{ request.object.spec.containers[0].image }}", operator: Equals, value: "`+tag+`"}], `, keyA)),
			"CEL":     ivpol(`matchConditions: [{name: tag, expression: "object.spec.containers[0].image == '` + tag + `'"}], matchImageReferences: [{glob: "r.io/*"}], ` + signedByA),
		} {
			for _, policies := range [][]string{{forTag}, {renamedTo("a", pinning), forTag}} {
				e, _ := withNamedImages(t)
				response, images := admitImages(t, e, compile(t, e, policies...), review{object: podRunning(tag)})
				signed, pinned := name == "a", strings.Contains(images[0], "@")
				if response.Denied() == signed || pinned != signed {
					t.Errorf("%s, %d policies: %s became %s, with %s", language, len(policies), tag, images[0], describe(response.Results))
				}
			}
		}
	}
}

func TestPinningHidesNoImageFromARuleOfAnotherWebhook(t *testing.T) {
	for name, signed := range map[string]bool{"a": true, "b": false} {
		tag := "r.io/" + name + ":v1"
		condition := `matchConditions: [{name: tag, expression: "object.spec.containers[0].image == '` + tag + `'"}]`
		for language, forTag := range map[string]string{
			"preconditions":    clusterPolicy(imageRule(`preconditions: [{key: "{{ request.object.spec.containers[0].image }}", operator: Equals, value: "`+tag+`"}], `, keyA)),
			"match conditions": clusterPolicy(`webhookConfiguration: {` + condition + `}, ` + imageRule(``, keyA)),
			"CEL":              ivpol(condition + `, matchImageReferences: [{glob: "r.io/*"}], ` + signedByA),
		} {
			e, _ := withNamedImages(t)
			all := compile(t, e, renamedTo("a", clusterPolicy(imageRule(``, `required: false`))), forTag).Programs()
			response, err := e.Mutate(t.Context(), engine.NewSet(all[0]).Among(all), review{object: podRunning(tag)}.decode(t, e))
			if pinned := len(response.Patch) > 0; err != nil || pinned != signed {
				t.Errorf("%s: %s got the patch %q, %v", language, tag, response.Patch, err)
			}
		}
	}
}

func TestAnOutageThatIsIgnoredStopsNoOtherPolicyFromPinning(t *testing.T) {
	const forTag = `matchConditions: [{name: tag, expression: "object.spec.containers[0].image == 'r.io/a:v1'"}], matchImageReferences: [{glob: "r.io/*"}], `
	for failurePolicy, wantPinned := range map[string]bool{"Ignore": true, "Fail": false} {
		e, images := withNamedImages(t)
		images.meet = func(context.Context, string) error { return engine.ErrUnreachable }
		all := compile(t, e, renamedTo("a", clusterPolicy(imageRule(``, `required: false`))), ivpol(`failurePolicy: `+failurePolicy+`, `+forTag+signedByA)).Programs()
		response, err := e.Mutate(t.Context(), engine.NewSet(all[0]).Among(all), review{object: podRunning("r.io/a:v1")}.decode(t, e))
		if pinned := len(response.Patch) > 0; err != nil || pinned != wantPinned {
			t.Errorf("%s: got the patch %q, %v", failurePolicy, response.Patch, err)
		}
	}
}

func TestAReplicaSetStaysItsDeployments(t *testing.T) {
	const owned = `ownerReferences: [{apiVersion: apps/v1, kind: Deployment, name: d, controller: true}]`
	replicaSet := func(metadata, image string) string {
		return fmt.Sprintf(`{apiVersion: apps/v1, kind: ReplicaSet, metadata: {name: r, namespace: shop, %s}, spec: {template: %s}}`, metadata, podOfImages(image))
	}
	for language, policy := range inBothLanguages("r.io/*") {
		for name, c := range map[string]struct {
			review         review
			pinned, denied bool
		}{
			"a Deployment's":   {review: review{object: replicaSet(owned, "r.io/a:v1")}},
			"and not signed":   {review: review{object: replicaSet(owned, "r.io/b:v1")}, denied: true},
			"one on its own":   {review: review{object: replicaSet(``, "r.io/a:v1")}, pinned: true},
			"a tag that stays": {review: review{object: replicaSet(``, "r.io/a:v1"), old: replicaSet(``, "r.io/a:v1")}},
		} {
			e := imageEngine(t, new(signedImages))
			patch, got := pinAndVerify(t, e, compile(t, e, policy), c.review)
			if (patch != "") != c.pinned || strings.HasPrefix(got, "pass") == c.denied || strings.HasSuffix(got, "denied") != c.denied {
				t.Errorf("%s, %s: got %q, with the patch %q", language, name, got, patch)
			}
		}
	}
}

func TestAScanJudgesATagAsAdmissionWould(t *testing.T) {
	for _, c := range []struct{ configuration, image, want string }{
		{``, "r.io/a:1", holds},
		{``, "r.io/b:1", "fail: refused (image r.io/b:1…"},
		{`mutateDigest: false`, "r.io/a:1", "fail: image r.io/a:1 does not have a digest"},
	} {
		e, _ := withNamedImages(t)
		request, err := engine.NewRequest(engine.Input{Operation: admissionv1.Create, Object: object(t, podRunning(c.image)), Scanned: true})
		if err != nil {
			t.Fatal(err)
		}
		response, err := e.Validate(t.Context(), compile(t, e, ivpol(signedByA+`validationConfigurations: {`+c.configuration+`}`)), request)
		if err != nil {
			t.Fatal(err)
		}
		wantResult(t, response.Results, c.want)
	}
}
