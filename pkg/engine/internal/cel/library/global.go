package library

import (
	"slices"

	celgo "github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"sluice.dev/sluice/pkg/engine/internal/eval"
	"sluice.dev/sluice/pkg/engine/internal/lookup"
)

var (
	globalsType = newOpaqueType[*eval.State]("kyverno.GlobalContext")
	globalInput = globalsType.input("globalContext", func(s *eval.State) *eval.State { return s })
)

func globalFunctions() []celgo.EnvOption {
	return slices.Concat(
		method(globalsType, "Get", types.DynType, getGlobal, stringType),
		method(globalsType, "Get", types.DynType, getGlobal, stringType, stringType),
	)
}

func getGlobal(s *eval.State, a args) (ref.Val, error) {
	data, err := lookup.Global(s, a.text(0), a.text(1))
	if apierrors.IsNotFound(err) && !s.ForCleanup {
		return types.NullValue, nil
	}
	if err != nil {
		return nil, lookupFailed("failed to get the global context entry", err)
	}
	return view(data), nil
}
