package status

import (
	"strings"
	"testing"

	sluicev1 "sluice.dev/sluice/pkg/apis/sluice/v1"
)

func TestFailuresWithOneCauseAreGrouped(t *testing.T) {
	const resumes = "; the work then resumes by itself"
	for name, c := range map[string]struct {
		// shop and blog are the messages for the Namespaces of those names.
		shop, blog string
		same       bool
	}{
		"one right":      {"create Secret a/x: forbidden. Grant it with a ClusterRole" + resumes, "create Secret b/y: forbidden. Grant it with a ClusterRole" + resumes, true},
		"two namespaces": {"not found. Create the namespace audit" + resumes, "not found. Create the namespace logs" + resumes, false},
		"one fault":      {`ConfigMap shop/quota-shop is invalid: "x y" is no key`, `ConfigMap blog/quota-blog is invalid: "x y" is no key`, true},
		"two faults":     {"ConfigMap shop/q is invalid", "ConfigMap blog/q is too long", false},
		"part of a word": {"no workshop", "no workblog", false},
	} {
		shop, blog := causeOf(c.shop, sluicev1.ObjectReference{Name: "shop"}), causeOf(c.blog, sluicev1.ObjectReference{Name: "blog"})
		if (shop == blog) != c.same {
			t.Errorf("%s: got the causes %q and %q", name, shop, blog)
		}
	}
}

func TestPoliciesThatAreNotReadyForOneReasonShareALine(t *testing.T) {
	s := printer{Overview: &Overview{Policies: []Policy{
		{Key: Key{Name: "a"}, Message: "no webhook"}, {Key: Key{Name: "b"}, Message: "no right"},
		{Key: Key{Name: "c"}, Message: "no webhook"}, {Key: Key{Name: "d"}, Ready: "True"},
	}}}
	if got, want := strings.Join(s.unreadyLines(), "\n"), "a, c: no webhook\nb: no right"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
