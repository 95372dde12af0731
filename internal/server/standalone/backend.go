package standalone

import (
	"context"
	"fmt"

	authenticationv1 "k8s.io/api/authentication/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"sluice.dev/sluice/pkg/admission"
	"sluice.dev/sluice/pkg/engine"
)

// Backend returns the engine, policies and dispatcher of an admission handler.
func (d *Directory) Backend() admission.Backend {
	b := backend{d.engine, d}
	return admission.Backend{Engine: b, Policies: b, Dispatcher: b}
}

type backend struct {
	*engine.Engine
	directory *Directory
}

// Route serves only the shared paths, since the webhooks are registered by hand and
// cannot change with the files.
func (b backend) Route(_ context.Context, path string) (*engine.Set, error) {
	switch current := b.directory.current.Load(); path {
	case "/validate/fail", "/mutate/fail":
		return current.failClosed, nil
	case "/validate/ignore", "/mutate/ignore":
		return current.failOpen, nil
	default:
		return nil, fmt.Errorf("with --policy-dir, policies are served at /{validate,mutate}/{fail,ignore} only, not at %.256q", path)
	}
}

// Triggered leaves out the results, so that a rule that is never run denies nothing.
func (b backend) Triggered(ctx context.Context, set *engine.Set, request *engine.Request) ([]engine.Work, []engine.Result, error) {
	work, _, err := b.Engine.Triggered(ctx, set, request)
	return work, nil, err
}

// CheckAuthor accepts anyone's policy, since only those in the directory are ever run.
func (backend) CheckAuthor(context.Context, authenticationv1.UserInfo, *unstructured.Unstructured, *unstructured.Unstructured) error {
	return nil
}

// CheckExceptionAuthor accepts anyone's exception, for the same reason.
func (backend) CheckExceptionAuthor(context.Context, authenticationv1.UserInfo, *unstructured.Unstructured, *unstructured.Unstructured) error {
	return nil
}

// Dispatch tells the requester of the work that will not be done.
func (backend) Dispatch(_ context.Context, _ *engine.Request, work []engine.Work) (warnings []string, _ error) {
	for _, w := range work {
		for _, rule := range w.Rules {
			warnings = append(warnings, fmt.Sprintf("policy %s.%s: a %s rule needs a cluster, and was not run", w.Program.Key.Name, rule.Name, w.Type))
		}
	}
	return warnings, nil
}
