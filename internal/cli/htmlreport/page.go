// Package htmlreport makes one self-contained HTML page of a cluster's policy reports.
package htmlreport

import (
	"crypto/sha256"
	_ "embed" // the page's parts
	"encoding/base64"
	"fmt"
	"html/template"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	wgpolicy "sluice.dev/sluice/pkg/apis/wgpolicy/v1alpha2"
)

var (
	//go:embed page.html
	layout string
	//go:embed page.css
	style string
	//go:embed page.js
	script string
)

// Page collects results.
type Page struct {
	// Cluster and Namespace say where the results are from. Either may be empty.
	Cluster, Namespace string
	Time               time.Time

	columns map[string]*column
}

// column holds each distinct text once, since most repeat thousands of times.
type column struct {
	Values []string `json:"values"`
	// Rows has an index into Values for each result.
	Rows    []int32 `json:"rows"`
	indexes map[string]int32
}

// newColumn returns a column whose first values are given. The page sorts
// results and severities in that order.
func newColumn[Text ~string](first ...Text) *column {
	c := &column{indexes: map[string]int32{}}
	for _, value := range first {
		c.index(string(value))
	}
	return c
}

func (c *column) index(value string) int32 {
	i, known := c.indexes[value]
	if !known {
		i = int32(len(c.Values))
		c.indexes[value] = i
		c.Values = append(c.Values, value)
	}
	return i
}

// Results is how many rows the page has.
func (p *Page) Results() int {
	if p.columns == nil {
		return 0
	}
	return len(p.columns["result"].Rows)
}

// add adds a row for each result and resource. A ClusterPolicyReport has the same fields.
func (p *Page) add(report *wgpolicy.PolicyReport) {
	for _, result := range report.Results {
		resources := result.Resources
		if len(resources) == 0 {
			resources = []corev1.ObjectReference{{}}
			if report.Scope != nil {
				resources[0] = *report.Scope
			}
		}
		for _, resource := range resources {
			if resource.Namespace == "" {
				resource.Namespace = report.Namespace
			}
			p.addRow(resource, result)
		}
	}
}

func (p *Page) addRow(resource corev1.ObjectReference, result wgpolicy.Result) {
	if p.columns == nil {
		p.columns = map[string]*column{
			"result":   newColumn(wgpolicy.Fail, wgpolicy.Error, wgpolicy.Warn, wgpolicy.Pass, wgpolicy.Skip),
			"severity": newColumn("critical", "high", "medium", "low", "info"),
		}
	}
	for name, value := range map[string]string{
		"result": string(result.Result), "severity": string(result.Severity),
		"namespace": resource.Namespace, "kind": resource.Kind, "name": resource.Name,
		"policy": result.Policy, "rule": result.Rule, "message": result.Message, "details": details(result),
	} {
		if p.columns[name] == nil {
			p.columns[name] = newColumn[string]()
		}
		c := p.columns[name]
		c.Rows = append(c.Rows, c.index(value))
	}
}

// details describes the rest of a result on one line.
func details(result wgpolicy.Result) string {
	var parts []string
	if result.Category != "" {
		parts = append(parts, result.Category)
	}
	for _, name := range slices.Sorted(maps.Keys(result.Properties)) {
		if name != "controlsJSON" { // controls says the same to people
			parts = append(parts, name+": "+result.Properties[name])
		}
	}
	return strings.Join(parts, " · ")
}

// Write writes the page. Its content security policy lets a browser run the
// page's own script and style, and load nothing.
func (p *Page) Write(w io.Writer) error {
	page, err := template.New("page").Parse(layout)
	if err != nil {
		return err
	}
	return page.Execute(w, struct {
		*Page
		ContentPolicy string
		Style         template.CSS
		Script        template.JS
		Columns       map[string]*column
	}{
		Page:          p,
		ContentPolicy: fmt.Sprintf("default-src 'none'; base-uri 'none'; form-action 'none'; style-src %s; script-src %s", digest(style), digest(script)),
		Style:         template.CSS(style),
		Script:        template.JS(script),
		Columns:       p.columns,
	})
}

// digest is of the text as a browser parses it, whatever line endings a checkout gave it.
func digest(source string) string {
	sum := sha256.Sum256([]byte(strings.ReplaceAll(source, "\r\n", "\n")))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}
