package eval

import (
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"sluice.dev/sluice/pkg/engine/internal/value"
)

// Rejection returns the error that a client would make of the API server's reply
// to a [Call]. The body of such a reply is usually a Status.
func Rejection(method string, code int, status value.Value) error {
	details := status.At("details")
	resource := schema.GroupResource{Group: details.At("group").Str(), Resource: details.At("kind").Str()}
	err := apierrors.NewGenericServerResponse(code, method, resource, details.At("name").Str(), "", 0, false)
	if message := status.At("message").Str(); message != "" {
		err.ErrStatus.Message = fmt.Sprintf("%.500s", message)
	}
	return err
}
