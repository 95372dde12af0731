// Package cel compiles and evaluates CEL expressions over the engine's values.
//
// A Dialect lists what one kind of policy may use, and is built into an Env once.
// A Compiler compiles the expressions of one policy or rule into a Unit, and an
// Activation evaluates them for one request.
//
// Expressions are parsed and checked in the environment of a Kubernetes API
// server, and run on cel-go's interpreter. They read JSON without copying it
// (view.go), and this package limits their cost itself (cost.go).
package cel

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"sync"

	celgo "github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/interpreter"
	"k8s.io/apimachinery/pkg/util/version"
	apiservercel "k8s.io/apiserver/pkg/cel"
	"k8s.io/apiserver/pkg/cel/common"
	"k8s.io/apiserver/pkg/cel/environment"

	"sluice.dev/sluice/pkg/engine/internal/eval"
)

// Input is a name that expressions may read.
type Input struct {
	Name string
	Type *types.Type
	// Load is called when an activation first reads the name. Its error aborts
	// the evaluation. Without Load, the value comes from Activation.Set.
	Load func(s *eval.State) (ref.Val, error)
}

// Dialect is what a kind of policy adds to Kubernetes' base environment.
type Dialect struct {
	Inputs []Input
	// Types are the object types that the inputs refer to.
	Types []*apiservercel.DeclType
	// Libraries declare more functions. Their program options have no effect.
	Libraries []celgo.EnvOption
	// Loose lets list and map literals mix types. It also leaves other literals,
	// such as durations and regular expressions, to be checked when they are
	// evaluated.
	Loose bool
	// Release, if set, has only what a new expression may use in that release of Kubernetes.
	Release *version.Version
	// Literals, if set, resolves the types of object literals, such as Object{}.
	Literals common.TypeResolver
}

// With returns a dialect that has what both have.
func (d Dialect) With(more Dialect) Dialect {
	return Dialect{
		slices.Concat(d.Inputs, more.Inputs), slices.Concat(d.Types, more.Types), slices.Concat(d.Libraries, more.Libraries),
		d.Loose || more.Loose, cmp.Or(more.Release, d.Release), cmp.Or(more.Literals, d.Literals),
	}
}

// Env is a dialect, ready to compile. It is safe for concurrent use.
type Env struct {
	inputs  []Input
	checker *celgo.Env
	// functions and planner are shared by all expressions. That saves memory over
	// cel.Program, which builds a table of every function for each expression.
	functions interpreter.Dispatcher
	planner   interpreter.Interpreter
}

// Lazy returns a function that builds an environment when it is first called,
// so that a process with no CEL policy never does. It panics on a dialect that
// contradicts itself.
func Lazy(dialect func() Dialect) func() *Env {
	return sync.OnceValue(func() *Env {
		env, err := newEnv(dialect())
		if err != nil {
			panic(fmt.Errorf("invalid CEL dialect: %w", err))
		}
		return env
	})
}

func newEnv(d Dialect) (*Env, error) {
	options := append([]celgo.EnvOption(nil), d.Libraries...)
	for _, input := range d.Inputs {
		options = append(options, celgo.Variable(input.Name, input.Type))
	}
	set, err := environment.MustBaseEnvSet(cmp.Or(d.Release, environment.DefaultCompatibilityVersion())).Extend(environment.VersionedOptions{
		IntroducedVersion: version.MajorMinor(1, 0), EnvOptions: options, DeclTypes: d.Types,
	})
	if err != nil {
		return nil, err
	}
	e := &Env{inputs: d.Inputs, checker: set.StoredExpressionsEnv(), functions: interpreter.NewDispatcher()}
	if d.Release != nil {
		e.checker = set.NewExpressionsEnv()
	}
	if d.Literals != nil { // only now, since Types replace the provider
		if e.checker, err = e.checker.Extend(common.ResolverEnvOption(d.Literals)); err != nil {
			return nil, err
		}
	}
	if d.Loose {
		if e.checker, err = withoutValidators(e.checker); err != nil {
			return nil, err
		}
	}
	for _, function := range e.checker.Functions() {
		bindings, err := function.Bindings()
		if err == nil {
			err = e.functions.Add(bindings...)
		}
		if err != nil {
			return nil, err
		}
	}
	container, provider, adapter := e.checker.Container, e.checker.CELTypeProvider(), quickAdapter{e.checker.CELTypeAdapter()}
	e.planner = interpreter.NewInterpreter(e.functions, container, provider, adapter,
		attributeFactory{interpreter.NewAttributeFactory(container, adapter, provider)})
	return e, nil
}

// withoutValidators returns a copy of env without its AST validators. It declares
// everything again, since cel-go has no option that removes a validator.
func withoutValidators(env *celgo.Env) (*celgo.Env, error) {
	return celgo.NewCustomEnv(
		celgo.OptionalTypes(), celgo.CrossTypeNumericComparisons(true),
		celgo.CustomTypeProvider(env.CELTypeProvider()), celgo.CustomTypeAdapter(env.CELTypeAdapter()),
		celgo.Macros(env.Macros()...), celgo.VariableDecls(env.Variables()...),
		celgo.FunctionDecls(slices.Collect(maps.Values(env.Functions()))...))
}

// quickAdapter returns a value that is already a CEL value at once, without the
// wrapped adapter's search through Go types. Nearly all values are.
type quickAdapter struct{ types.Adapter }

func (a quickAdapter) NativeToValue(native any) ref.Val {
	if v, ok := native.(ref.Val); ok {
		return v
	}
	return a.Adapter.NativeToValue(native)
}
