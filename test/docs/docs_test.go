// Package docs_test checks that the manual's links and its index are whole.
package docs_test

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// repository is the root of the checkout. Every path below is relative to it.
var repository = os.DirFS("../..")

var (
	codeBlock   = regexp.MustCompile("(?ms)^ *```.*?^ *```")
	codeSpan    = regexp.MustCompile("``.+?``|`[^`\n]+`")
	link        = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	heading     = regexp.MustCompile(`(?m)^#+ (.+)$`)
	punctuation = regexp.MustCompile(`[^\pL\pN _-]`)
	pageName    = regexp.MustCompile(`\bdocs/[a-z0-9-]+\.md\b`)
)

func TestEveryLinkResolves(t *testing.T) {
	for _, page := range append(glob(t, "*.md"), glob(t, "docs/*.md")...) {
		for _, target := range relativeLinks(read(t, page)) {
			name, anchor, _ := strings.Cut(target, "#")
			file := page
			if name != "" {
				file = path.Join(path.Dir(page), name)
			}
			if _, err := fs.Stat(repository, file); err != nil {
				t.Errorf("%s links to %s: %v", page, target, err)
				continue
			}
			if anchor != "" && !slices.Contains(anchors(read(t, file)), anchor) {
				t.Errorf("%s links to %s, but %s has no such heading", page, target, file)
			}
		}
	}
}

func TestEveryPageIsInTheIndex(t *testing.T) {
	_, index, _ := strings.Cut(read(t, "README.md"), "\n## Documentation\n")
	listed := relativeLinks(index)
	for _, page := range glob(t, "docs/*.md") {
		if !slices.Contains(listed, page) {
			t.Errorf("the Documentation section of README.md does not list %s", page)
		}
	}
}

func TestEveryPageThatTheSourcesNameExists(t *testing.T) {
	pages := glob(t, "docs/*.md")
	for _, file := range sources(t) {
		for _, named := range pageName.FindAllString(read(t, file), -1) {
			if !slices.Contains(pages, named) {
				t.Errorf("%s names %s, which does not exist", file, named)
			}
		}
	}
}

func TestCodeHoldsNeitherLinksNorHeadings(t *testing.T) {
	const page = "# `sluice` jp.Query\n" +
		"[a](a.md#x), [web](https://example.com), `f[0](x)` and [`b`](#b)\n" +
		"```sh\n# comment\n[c](c.md)\n```\n" +
		"## Kyverno's names\n## Kyverno's names\n"
	if got, want := relativeLinks(page), []string{"a.md#x", "#b"}; !slices.Equal(got, want) {
		t.Errorf("the links are %q, want %q", got, want)
	}
	if got, want := anchors(page), []string{"sluice-jpquery", "kyvernos-names", "kyvernos-names-1"}; !slices.Equal(got, want) {
		t.Errorf("the anchors are %q, want %q", got, want)
	}
}

// relativeLinks returns the targets of a page's links and images that lie in the repository.
func relativeLinks(markdown string) []string {
	prose := codeBlock.ReplaceAllString(markdown, "")
	prose = codeSpan.ReplaceAllString(prose, "")
	var targets []string
	for _, match := range link.FindAllStringSubmatch(prose, -1) {
		if !strings.Contains(match[1], "://") {
			targets = append(targets, match[1])
		}
	}
	return targets
}

// anchors returns the anchor that GitHub gives each heading: its text in lower case, without
// punctuation, and with hyphens for spaces. A heading that repeats gets a number.
func anchors(markdown string) []string {
	prose := codeBlock.ReplaceAllString(markdown, "")
	var all []string
	seen := map[string]int{}
	for _, match := range heading.FindAllStringSubmatch(prose, -1) {
		text := punctuation.ReplaceAllString(strings.ToLower(match[1]), "")
		anchor := strings.ReplaceAll(text, " ", "-")
		repeats := seen[anchor]
		seen[anchor]++
		if repeats > 0 {
			anchor += "-" + strconv.Itoa(repeats)
		}
		all = append(all, anchor)
	}
	return all
}

// sources lists the code, manifests and scripts. It names their directories so that it reads no build output.
func sources(t *testing.T) []string {
	t.Helper()
	var files []string
	for _, root := range []string{".ci", "Makefile", "certs", "cmd", "deploy", "examples", "internal", "pkg", "test"} {
		err := fs.WalkDir(repository, root, func(file string, entry fs.DirEntry, err error) error {
			if err == nil && entry.Type().IsRegular() {
				files = append(files, file)
			}
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	return files
}

func glob(t *testing.T, pattern string) []string {
	t.Helper()
	files, err := fs.Glob(repository, pattern)
	if err != nil || len(files) == 0 {
		t.Fatalf("no file matches %s (error: %v)", pattern, err)
	}
	return files
}

func read(t *testing.T, file string) string {
	t.Helper()
	content, err := fs.ReadFile(repository, file)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}
