package generate

import (
	"slices"
	"strings"

	"github.com/google/cel-go/common"
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/parser"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"sluice.dev/sluice/pkg/engine/internal/eval"
	"sluice.dev/sluice/pkg/engine/internal/match"
)

// Outputs is what a policy's text shows of the kinds that it generates. It says
// where to search for the policy's labels, so a kind too many does no harm.
type Outputs struct {
	// Kinds are those of the objects that the policy spells out.
	Kinds []eval.Ref
	// Copies are the resources that it looks up, and so may copy.
	Copies []match.KindSelector
}

func (o *Outputs) addKind(apiVersion, kind string) {
	ref := eval.Ref{APIVersion: apiVersion, Kind: kind}
	if apiVersion != "" && kind != "" && !strings.Contains(apiVersion+kind, opener) && !slices.Contains(o.Kinds, ref) {
		o.Kinds = append(o.Kinds, ref)
	}
}

// scanExpression ignores an expression that does not parse, since the compiler reports that.
func (o *Outputs) scanExpression(text string) {
	p, err := parser.NewParser(parser.EnableOptionalSyntax(true))
	if err != nil {
		return
	}
	parsed, faults := p.Parse(common.NewTextSource(text))
	if len(faults.GetErrors()) > 0 {
		return
	}
	ast.PreOrderVisit(parsed.Expr(), ast.NewExprVisitor(func(e ast.Expr) {
		if e.Kind() == ast.MapKind {
			o.scanMap(e.AsMap())
		} else if e.Kind() == ast.CallKind {
			o.scanCall(e.AsCall())
		}
	}))
}

func (o *Outputs) scanMap(m ast.MapExpr) {
	fields := map[string]string{}
	for _, entry := range m.Entries() {
		fields[literal(entry.AsMapEntry().Key())] = literal(entry.AsMapEntry().Value())
	}
	if _, isObject := fields["metadata"]; isObject { // and not a reference to one
		o.addKind(fields["apiVersion"], fields["kind"])
	}
}

func (o *Outputs) scanCall(call ast.CallExpr) {
	args := call.Args()
	if !call.IsMemberFunction() || call.Target().AsIdent() != "resource" || len(args) < 2 {
		return
	}
	api, err := schema.ParseGroupVersion(literal(args[0]))
	name := literal(args[1])
	if err != nil || api.Version == "" || name == "" {
		return
	}
	selector := match.KindSelector{Group: api.Group, Version: api.Version}
	switch strings.ToLower(call.FunctionName()) {
	case "get", "list":
		selector.Resource = name
	case "togvr":
		selector.Kind = name
	default:
		return
	}
	if !slices.Contains(o.Copies, selector) {
		o.Copies = append(o.Copies, selector)
	}
}

// literal returns a string that is written out, with or without dyn(), or else "".
func literal(e ast.Expr) string {
	if call := e.AsCall(); call.FunctionName() == "dyn" && len(call.Args()) == 1 {
		return literal(call.Args()[0])
	}
	text, _ := e.AsLiteral().(types.String)
	return string(text)
}
