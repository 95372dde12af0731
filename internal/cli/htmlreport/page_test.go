package htmlreport

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"html"
	"io"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"

	wgpolicy "sluice.dev/sluice/pkg/apis/wgpolicy/v1alpha2"
)

const markup = `</script></title><!--<script><img src=x onerror="document.title=1">{{.}}&amp;'` + "\u2028"

func report(namespace, name string, results ...wgpolicy.Result) *wgpolicy.PolicyReport {
	r := &wgpolicy.PolicyReport{Findings: wgpolicy.Findings{Results: results}}
	if r.Namespace = namespace; name != "" {
		r.Scope = &corev1.ObjectReference{Kind: "Pod", Name: name}
	}
	return r
}

// pageOf has one result, with the same text in every field.
func pageOf(text string) *Page {
	page := &Page{Cluster: text, Namespace: text}
	page.add(report(text, "", wgpolicy.Result{
		Resources: []corev1.ObjectReference{{Kind: text, Name: text}},
		Policy:    text, Rule: text, Message: text, Category: text, Result: wgpolicy.Status(text), Severity: wgpolicy.Severity(text),
	}))
	return page
}

func render(t *testing.T, page *Page) string {
	t.Helper()
	var out strings.Builder
	if err := page.Write(&out); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

// between returns what stands between the first open and the end that follows it.
func between(text, open, end string) string {
	_, text, _ = strings.Cut(text, open)
	text, _, _ = strings.Cut(text, end)
	return text
}

// cells reads the results back from a page, by column.
func cells(t *testing.T, text string) map[string][]string {
	t.Helper()
	var columns map[string]column
	if err := json.Unmarshal([]byte(between(text, `type="application/json">`, "</script")), &columns); err != nil {
		t.Fatal(err)
	}
	all := map[string][]string{}
	for name, c := range columns {
		for _, i := range c.Rows {
			all[name] = append(all[name], c.Values[i])
		}
	}
	return all
}

func TestEachResultAndResourceIsARow(t *testing.T) {
	var page Page
	page.add(report("shop", "web", wgpolicy.Result{Result: wgpolicy.Fail, Category: "Safety", Properties: map[string]string{"b": "2", "a": "1", "controlsJSON": "[]"}}))
	page.add(report("", "", wgpolicy.Result{Result: wgpolicy.Pass, Resources: []corev1.ObjectReference{{Name: "a"}, {Namespace: "lab", Name: "b"}}}, wgpolicy.Result{}))
	got := cells(t, render(t, &page))
	for name, want := range map[string][]string{
		"namespace": {"shop", "", "lab", ""}, "name": {"web", "a", "b", ""},
		"result": {"fail", "pass", "pass", ""}, "details": {"Safety · a: 1 · b: 2", "", "", ""},
	} {
		if diff := cmp.Diff(want, got[name]); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestTextStaysText(t *testing.T) {
	text := render(t, pageOf(markup))
	tags := regexp.MustCompile(`<[^ >]*`)
	if diff := cmp.Diff(tags.FindAllString(render(t, pageOf("plain")), -1), tags.FindAllString(text, -1)); diff != "" {
		t.Errorf("the text changed the page's tags: %s", diff)
	}
	for name, values := range cells(t, text) {
		if values[0] != markup {
			t.Errorf("%s is %q", name, values[0])
		}
	}
	if sink := regexp.MustCompile(`HTML|document\.write|eval\(|Function\(|DOMParser|\.href|\.src`).FindString(script); sink != "" {
		t.Errorf("the script has %s, which can turn text into markup or code", sink)
	}
}

func TestThePageMayRunOnlyItself(t *testing.T) {
	text := render(t, pageOf("plain"))
	want := "default-src 'none'; base-uri 'none'; form-action 'none'"
	for _, tag := range []string{"style", "script"} {
		sum := sha256.Sum256([]byte(between(text, "<"+tag+">", "</"+tag+">")))
		want += fmt.Sprintf("; %s-src 'sha256-%s'", tag, base64.StdEncoding.EncodeToString(sum[:]))
	}
	if got := html.UnescapeString(between(text, `"Content-Security-Policy" content="`, `"`)); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	if link := regexp.MustCompile(`https?:|url\(|@import| src=| href=`).FindString(text); link != "" {
		t.Errorf("the page refers to something else, with %s", link)
	}
}

func TestAnEmptyPageSaysSo(t *testing.T) {
	var page Page
	page.add(report("shop", "web"))
	if text := render(t, &page); !strings.Contains(text, "No results yet") || strings.Contains(text, "<script") {
		t.Errorf("got:\n%s", text)
	}
}

// largePage has 100,000 results: ten policies for 10,000 Pods in 100 namespaces.
// The first policy fails, and is the only one with a severity.
func largePage() *Page {
	results := make([]wgpolicy.Result, 10)
	for i := range results {
		results[i] = wgpolicy.Result{Policy: fmt.Sprint("policy-", i), Rule: "rule", Result: wgpolicy.Pass, Message: "the rule passed"}
	}
	results[0].Result, results[0].Severity, results[0].Message = wgpolicy.Fail, "high", "a label is missing"
	var page Page
	for i := range 10_000 {
		page.add(report(fmt.Sprint("team-", i%100), fmt.Sprintf("pod-%05d", i), results...))
	}
	return &page
}

func TestRepeatedTextIsStoredOnce(t *testing.T) {
	if size := len(render(t, largePage())); size > 3<<20 {
		t.Errorf("100,000 results take %d bytes", size)
	}
}

func BenchmarkLargePage(b *testing.B) {
	for b.Loop() {
		if err := largePage().Write(io.Discard); err != nil {
			b.Fatal(err)
		}
	}
}
