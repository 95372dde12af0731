package packaging

import (
	"encoding/json"
	"maps"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
)

func imageFiles(t *testing.T, image v1.Image) map[string]file {
	t.Helper()
	content := mutate.Extract(image)
	defer content.Close()
	return untar(t, content)
}

// dockerfileStages returns the text of the stage that builds, and that of the image's.
func dockerfileStages(t *testing.T) (build, final string) {
	t.Helper()
	text, err := os.ReadFile(repoRoot + "/deploy/Dockerfile")
	must(t, err)
	build, final, found := strings.Cut(strings.ReplaceAll(string(text), "\\\n", ""), "FROM scratch\n")
	if !found {
		t.Fatal("the Dockerfile's image does not start from scratch")
	}
	return build, final
}

func output(t *testing.T, program string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Dir = repoRoot
	out, err := cmd.Output()
	must(t, err)
	return string(out)
}

func TestDockerfileGivesTheSameImage(t *testing.T) {
	image, err := buildImage("$VERSION", "amd64", options(t).Servers["amd64"])
	must(t, err)
	config, err := image.ConfigFile()
	must(t, err)
	wantFiles := slices.Sorted(maps.Keys(imageFiles(t, image)))

	_, final := dockerfileStages(t)
	got := v1.Config{ExposedPorts: map[string]struct{}{}}
	var gotFiles []string
	for line := range strings.Lines(final) {
		switch words := strings.Fields(line); words[0] {
		case "ARG":
		case "COPY":
			gotFiles = append(gotFiles, strings.TrimPrefix(words[len(words)-1], "/"))
		case "LABEL":
			key, value, _ := strings.Cut(words[1], "=")
			got.Labels = map[string]string{key: value}
		case "USER":
			got.User = words[1]
		case "EXPOSE":
			for _, port := range words[1:] {
				got.ExposedPorts[port+"/tcp"] = struct{}{}
			}
		case "ENTRYPOINT":
			must(t, json.Unmarshal([]byte(words[1]), &got.Entrypoint))
		default:
			t.Errorf("the image of make dist has nothing like %q", line)
		}
	}
	if diff := cmp.Diff(config.Config, got); diff != "" {
		t.Errorf("the configuration, -make dist +Dockerfile:\n%s", diff)
	}
	if diff := cmp.Diff(wantFiles, gotFiles); diff != "" {
		t.Errorf("the files, -make dist +Dockerfile:\n%s", diff)
	}
}

func TestDockerfileBuildsTheServerAsMakeDoes(t *testing.T) {
	command := regexp.MustCompile(`CGO_ENABLED=0 GOOS=\S+ GOARCH=\S+ go build (.*) -o \S+ \./cmd/webhook`)
	flags := func(text string) []string {
		match := command.FindStringSubmatch(text)
		if match == nil {
			t.Fatalf("no static build of the server in:\n%s", text)
		}
		return strings.Fields(strings.NewReplacer(`"`, "", "'", "").Replace(match[1]))
	}
	build, _ := dockerfileStages(t)
	recipe := output(t, "make", "--dry-run", "dist", "PLATFORMS=linux/amd64", "VERSION=$$VERSION")
	if diff := cmp.Diff(flags(recipe), flags(build)); diff != "" {
		t.Errorf("-make dist +Dockerfile:\n%s", diff)
	}
}

func TestDockerfileCopiesEveryPackageThatItBuilds(t *testing.T) {
	build, _ := dockerfileStages(t)
	ignore, err := os.ReadFile(repoRoot + "/deploy/Dockerfile.dockerignore")
	must(t, err)
	for _, pkg := range strings.Fields(output(t, "go", "list", "-deps", "./cmd/webhook", "./tools/cacerts")) {
		inside, ours := strings.CutPrefix(pkg, "sluice.dev/sluice/")
		if !ours {
			continue
		}
		dir, _, _ := strings.Cut(inside, "/")
		if !strings.Contains(build, "COPY "+dir+" "+dir+"\n") || !slices.Contains(strings.Fields(string(ignore)), "!"+dir) {
			t.Errorf("the Dockerfile needs %s, but does not copy %s or ignores it", pkg, dir)
		}
	}
}
