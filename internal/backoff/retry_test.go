package backoff

import (
	"context"
	"errors"
	"fmt"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

func TestRetryReturnsTheLastAttemptsError(t *testing.T) {
	conflict := apierrors.NewConflict(schema.GroupResource{}, "a", errors.New("it has changed"))
	for name, attempts := range map[string][]error{
		"success":                    {nil},
		"success after a conflict":   {conflict, nil},
		"nothing but conflicts":      {conflict, conflict, conflict, conflict, conflict},
		"an interruption":            {context.Canceled},
		"a timeout":                  {fmt.Errorf("deleting: %w", context.DeadlineExceeded)},
		"a timeout after a conflict": {conflict, context.DeadlineExceeded},
	} {
		made := 0
		err := RetryOnConflict(func() error {
			made++
			return attempts[made-1]
		})
		if want := attempts[len(attempts)-1]; made != len(attempts) || !errors.Is(err, want) {
			t.Errorf("%s: got %v after %d attempts, want %v after %d", name, err, made, want, len(attempts))
		}
	}
}
