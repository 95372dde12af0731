package metrics

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/yaml"

	"sluice.dev/sluice/pkg/engine"
)

var (
	matcherPattern = regexp.MustCompile(`(\w+)(=~|!~|!=|=)"([^"]*)"`)
	// termPattern splits PromQL into lists of labels, ranges, functions and selectors.
	termPattern = regexp.MustCompile(`\b(?:by|on|without|ignoring) \(([^)]*)\)|\[[^\]]*\]|\b\w+(?: by \(([^)]*)\) )?\(|\b([a-zA-Z_]\w*)(\{[^}]*\})?`)
	// shownPattern finds the labels in a legend or an annotation.
	shownPattern  = regexp.MustCompile(`\{\{\s*(\w+)\s*\}\}|\$labels\.(\w+)`)
	valuesPattern = regexp.MustCompile(`^label_values\((.*), (\w+)\)$`)
)

// exposed holds the label sets of each series.
type exposed map[string][]map[string]string

func expose(t *testing.T, kyvernoNames bool) exposed {
	f := newFixture(t, kyvernoNames)
	p := f.compile("p", auditing, "a")
	f.store(p)
	for _, dryRun := range []bool{false, true} {
		f.Observe(t.Context(), f.request("Pod", "shop", dryRun), engine.Response{Results: results(engine.Pass, p)})
	}
	e := exposed{}
	for _, line := range f.samples("") {
		name, labels := line[:strings.IndexAny(line, "{ ")], labelsIn(line)
		labels["instance"] = "added by Prometheus"
		e[name] = append(e[name], labels)
	}
	return e
}

// missing lists the series, labels and label values that are used and not
// exposed. shown is the text that names labels of the query's result.
func (e exposed) missing(query, shown string) (missing []string) {
	var selected, grouped []string
	for _, term := range termPattern.FindAllStringSubmatch(query, -1) {
		grouped = append(grouped, strings.Fields(strings.ReplaceAll(term[1]+term[2], ",", " "))...)
		name := term[3]
		if name == "" || slices.Contains([]string{"and", "or", "unless"}, name) {
			continue
		}
		if selected = append(selected, name); e[name] == nil {
			missing = append(missing, name)
		}
		for _, m := range matcherPattern.FindAllStringSubmatch(term[4], -1) {
			for value := range strings.SplitSeq(m[3], "|") {
				if !e.has(name, m[1], value) {
					missing = append(missing, fmt.Sprintf("%s{%s=%s}", name, m[1], value))
				}
			}
		}
	}
	if len(selected) == 0 {
		missing = append(missing, "any series")
	}
	used := sets.New(grouped...)
	for _, m := range shownPattern.FindAllStringSubmatch(shown, -1) {
		label := m[1] + m[2]
		if used.Insert(label); len(grouped) > 0 && !slices.Contains(grouped, label) {
			missing = append(missing, label+" in the result")
		}
	}
	for _, name := range selected {
		for _, label := range sets.List(used) {
			if !e.has(name, label, "$any") {
				missing = append(missing, fmt.Sprintf("%s{%s}", name, label))
			}
		}
	}
	return missing
}

// has takes a value that is a dashboard's variable for any value.
func (e exposed) has(name, label, value string) bool {
	return slices.ContainsFunc(e[name], func(labels map[string]string) bool {
		got, ok := labels[label]
		return ok && (got == value || strings.HasPrefix(value, "$"))
	})
}

func TestMissingFindsEachKindOfMistake(t *testing.T) {
	e := expose(t, false)
	for _, test := range []struct{ query, shown, want string }{
		{`sum(rate(sluice_nothing_total[5m])) > 0`, "", "sluice_nothing_total"},
		{`sluice_leader and sluice_nothing`, "", "sluice_nothing"},
		{`sluice_policies{state=~"failed|lost"}`, "", "sluice_policies{state=lost}"},
		{`sluice_policies{colour=~"$colour"}`, "", "sluice_policies{colour=$colour}"},
		{`max by (state, colour) (sluice_policies)`, "", "sluice_policies{colour}"},
		{`sluice_leader`, "{{ $labels.state }}", "sluice_leader{state}"},
		{`max by (instance) (sluice_policies)`, "{{state}}", "state in the result"},
		{`time()`, "", "any series"},
	} {
		if got := strings.Join(e.missing(test.query, test.shown), "; "); got != test.want {
			t.Errorf("%s: got %q, want %q", test.query, got, test.want)
		}
	}
}

func TestDashboardAndAlertsUseWhatExists(t *testing.T) {
	type query struct {
		Expr, LegendFormat string
		Annotations        map[string]string
	}
	var dashboard struct {
		Panels     []struct{ Targets []query }
		Templating struct {
			List []struct{ Type, Query string }
		}
	}
	var alerts struct {
		Spec struct{ Groups []struct{ Rules []query } }
	}
	var queries []query
	written := 0
	for name, into := range map[string]any{"dashboard.json": &dashboard, "alerts.yaml": &alerts} {
		text, err := os.ReadFile("../../../deploy/monitoring/" + name)
		if err == nil {
			err = yaml.Unmarshal(text, into)
		}
		if err != nil {
			t.Fatal(err)
		}
		written += strings.Count(string(text), `"expr":`) + strings.Count(string(text), "expr:") + strings.Count(string(text), "label_values")
	}
	for _, panel := range dashboard.Panels {
		queries = append(queries, panel.Targets...)
	}
	for _, variable := range dashboard.Templating.List {
		if m := valuesPattern.FindStringSubmatch(variable.Query); m != nil {
			queries = append(queries, query{Expr: m[1], LegendFormat: "{{" + m[2] + "}}"})
		}
	}
	for _, group := range alerts.Spec.Groups {
		queries = append(queries, group.Rules...)
	}
	if written == 0 || len(queries) != written {
		t.Fatalf("found %d of %d queries", len(queries), written)
	}

	for _, kyvernoNames := range []bool{false, true} {
		e := expose(t, kyvernoNames)
		for _, q := range queries {
			if missing := e.missing(q.Expr, fmt.Sprint(q.LegendFormat, q.Annotations)); missing != nil {
				t.Errorf("kyverno-names=%t: %s lacks %q", kyvernoNames, q.Expr, missing)
			}
		}
	}
}
