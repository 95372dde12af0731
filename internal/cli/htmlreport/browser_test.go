//go:build browser

package htmlreport

import (
	"cmp"
	"html"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// browse returns the document that Chromium makes of a page, with some filters.
func browse(t *testing.T, page *Page, filters string) string {
	t.Helper()
	dir := t.TempDir()
	path := filepath.Join(dir, "report.html")
	if err := os.WriteFile(path, []byte(render(t, page)), 0o600); err != nil {
		t.Fatal(err)
	}
	args := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
		"--disable-component-update", "--disable-sync", "--user-data-dir=" + filepath.Join(dir, "profile"),
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox") // or it does not start
	}
	out, err := exec.CommandContext(t.Context(), cmp.Or(os.Getenv("CHROMIUM"), "chromium"), append(args, "--dump-dom", "file://"+path+"#"+filters)...).Output()
	if err != nil {
		t.Fatal(err)
	}
	return string(out)
}

func TestFiltersInABrowser(t *testing.T) {
	page := largePage()
	for filters, want := range map[string]string{
		"": "1–50 of 10,000",
		"result=pass,fail&namespace=team-7&policy=policy-3": "1–50 of 100",
		"result=pass,fail&search=POD-0001+missing":          "1–10 of 10",
		"result=pass&severity=high":                         "None",
	} {
		if got := between(browse(t, page, filters), `role="status">`, " matching"); got != want {
			t.Errorf("#%s: got %q, want %q", filters, got, want)
		}
	}
}

func TestTextStaysTextInABrowser(t *testing.T) {
	row := between(browse(t, pageOf(markup), ""), `<tbody id="rows">`, "</tbody>")
	if got := strings.Count(html.UnescapeString(row), ">"+markup+"<"); got != 9 {
		t.Errorf("%d of 9 cells have the text: %s", got, row)
	}
}
