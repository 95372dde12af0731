package stored

import (
	"context"

	admissionv1 "k8s.io/api/admission/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"sluice.dev/sluice/pkg/engine"
)

// Validate evaluates validate rules on a stored object, as if it were being created
// in a request that has no user.
func Validate(ctx context.Context, e *engine.Engine, set *engine.Set, object *unstructured.Unstructured) ([]engine.Result, error) {
	request, err := engine.NewRequest(engine.Input{Operation: admissionv1.Create, Object: object, Scanned: true})
	if err != nil {
		return nil, err
	}
	response, err := e.Validate(ctx, set, request)
	return response.Results, err
}

// Unapplied tries the mutations of a set of one policy on a stored object, as if
// it were being created. A mutation that would change the object has a failed result.
func Unapplied(ctx context.Context, e *engine.Engine, policy *engine.Set, object *unstructured.Unstructured) ([]engine.Result, error) {
	request, err := engine.NewRequest(engine.Input{Operation: admissionv1.Create, Object: object})
	if err != nil {
		return nil, err
	}
	response, err := e.Mutate(ctx, policy, request)
	for i := range response.Results {
		if r := &response.Results[i]; r.Status == engine.Pass && !r.Unchanged {
			r.Status, r.Message = engine.Fail, "mutation is not applied"
		}
	}
	return response.Results, err
}
