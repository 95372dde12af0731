package autogen

import (
	"cmp"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	kyvernov1 "sluice.dev/sluice/pkg/apis/kyverno/v1"
	"sluice.dev/sluice/pkg/engine/internal/value"
)

// templateLocation is a path at which controllers keep their Pod template, with
// the views for that path. All policies share the views, so that a request is
// reshaped only once.
type templateLocation struct {
	template []string
	pod      PodView
	// merged is the view for most classic rules. ownMetadataView is for rules that
	// write request."object" to read the controller's own metadata.
	merged, ownMetadataView MergedView
}

var (
	inSpec        = newTemplateLocation("spec", "template")
	inJobTemplate = newTemplateLocation("spec", "jobTemplate", "spec", "template")
)

func newTemplateLocation(template ...string) *templateLocation {
	return &templateLocation{template, PodView{template}, MergedView{template, false}, MergedView{template, true}}
}

// variant describes one copy of a classic rule: the one for all the controllers
// that keep their Pod template at the same path.
type variant struct {
	prefix string
	kinds  []string
	*templateLocation
	// fillsKinds also sets the kinds in the filters under any and all that list none.
	fillsKinds bool
}

func variantsFor(annotations map[string]string) (variants []variant) {
	names := slices.Collect(maps.Keys(controllers))
	if list, set := annotations[Annotation]; set {
		names = strings.Split(list, ",")
	}
	slices.Sort(names)
	var kinds []string
	for _, name := range slices.Compact(names) {
		if name != "CronJob" && name != "none" && name != "" {
			kinds = append(kinds, cmp.Or(controllers[name], name))
		}
	}
	if len(kinds) > 0 {
		variants = append(variants, variant{Prefix, kinds, inSpec, false})
	}
	if slices.Contains(names, "CronJob") {
		variants = append(variants, variant{Prefix + "cronjob-", []string{controllers["CronJob"]}, inJobTemplate, true})
	}
	return variants
}

func (v variant) copy(original *kyvernov1.Rule) (kyvernov1.Rule, *MergedView, error) {
	rule := original.DeepCopy()
	rule.Name = v.prefix + rule.Name
	rule.Name = rule.Name[:min(len(rule.Name), validation.LabelValueMaxLength)]
	v.selectControllers(rule)
	root := "request."
	if in := rule.Validate; in != nil {
		edit(in.Pattern, v.nest)
		edit(in.AnyPattern, eachItem(v.nest))
		if in.CEL != nil {
			root = ""
		}
	}
	if in := rule.Mutate; in != nil {
		edit(in.PatchStrategicMerge, v.nest)
		for _, entry := range in.ForEach {
			edit(entry.PatchStrategicMerge, v.nest)
			edit(entry.ForEach, eachItem(v.nestLoop))
		}
	}
	return v.redirect(rule, root)
}

// selectControllers makes a rule match controllers where it matched Pods, and nothing
// else, since only they have a Pod template.
func (v variant) selectControllers(rule *kyvernov1.Rule) {
	rule.Match.Any = slices.DeleteFunc(rule.Match.Any, func(f kyvernov1.ResourceFilter) bool { return !selectsPods(&f.Resources) })
	for _, block := range []*kyvernov1.MatchResources{&rule.Match, rule.Exclude} {
		for _, f := range filters(block) {
			if selectsPods(f) || v.fillsKinds && len(f.Kinds) == 0 && f != &block.Resources {
				f.Kinds = v.kinds
			}
		}
	}
}

// quotedObject finds request."object" in a rule's JSON. Policies spell it so to
// read the controller's own metadata.
var quotedObject = regexp.MustCompile(`request\.\\"(object|oldObject)\\"`)

// redirect rewrites object.spec and object.metadata throughout a rule to the same
// fields of the Pod template, which is how status and messages show them. It also
// returns the view that makes other spellings work, such as object."spec".
func (v variant) redirect(rule *kyvernov1.Rule, root string) (redirected kyvernov1.Rule, _ *MergedView, _ error) {
	var pairs []string
	for _, object := range []string{root + "object.", root + "oldObject."} {
		for _, part := range []string{"spec", "metadata"} {
			pairs = append(pairs, object+part, object+strings.Join(v.template, ".")+"."+part)
		}
	}
	text, err := json.Marshal(rule)
	if err == nil {
		err = json.Unmarshal([]byte(strings.NewReplacer(pairs...).Replace(string(text))), &redirected)
	}
	if quotedObject.Match(text) {
		return redirected, &v.ownMetadataView, err
	}
	return redirected, &v.merged, err
}

func (v variant) nest(pattern value.Value) value.Value {
	return value.Value{}.WithAt(v.template, pattern)
}

func (v variant) nestLoop(entry value.Value) value.Value {
	if patch, found := entry.Get("patchStrategicMerge"); found {
		return entry.With("patchStrategicMerge", v.nest(patch))
	}
	return entry.With("foreach", eachItem(v.nestLoop)(entry.At("foreach")))
}

func eachItem(change func(value.Value) value.Value) func(value.Value) value.Value {
	return func(list value.Value) value.Value {
		items := slices.Clone(list.Items())
		for i := range items {
			items[i] = change(items[i])
		}
		return value.Array(items...)
	}
}

// edit applies change to a free-form field, if it is set. The rule has already
// compiled, so the field is known to be valid JSON.
func edit(field *apiextensionsv1.JSON, change func(value.Value) value.Value) {
	if field != nil {
		field.Raw = change(value.MustParse(string(field.Raw))).AppendJSON(nil)
	}
}
