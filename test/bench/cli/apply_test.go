//go:build linux

package cli_test

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"sluice.dev/sluice/test/bench/workload"
)

// BenchmarkApply reports the peak memory of sluice apply under the restricted set.
func BenchmarkApply(b *testing.B) {
	const policies = "../../../examples/pod-security/cluster-policies.yaml"
	program := build(b)
	asJSON, err := json.MarshalIndent(workload.Pod(2), "        ", "    ")
	must(b, err)
	asYAML, err := yaml.JSONToYAML(asJSON)
	must(b, err)
	numbered := strings.NewReplacer("serial00", "%08[1]d").Replace
	documents := text{item: "---\n" + numbered(strings.ReplaceAll(string(asYAML), ": serial00", ": hserial00"))}
	list := text{
		head: "apiVersion: v1\nitems:\n",
		item: "- " + strings.ReplaceAll(strings.TrimSpace(strings.TrimPrefix(documents.item, "---\n")), "\n", "\n  ") + "\n",
		tail: "kind: List\n",
	}
	jsonList := text{`{"apiVersion": "v1", "items": [`, numbered(string(asJSON)), ",\n", `], "kind": "List"}`}

	for _, w := range []struct {
		name      string
		input     text
		manyFiles bool
		flags     []string
	}{
		{"documents-report", documents, false, []string{"-p"}},
		{"list-report", list, false, []string{"-p"}},
		{"json-list-json-report", jsonList, false, []string{"-p", "--output-format=json"}},
		{"directory-report", documents, true, []string{"-p"}},
		{"documents-text", documents, false, nil},
		{"documents-table", documents, false, []string{"--table", "--detailed-results"}},
	} {
		for _, pods := range []int{10_000, 100_000} {
			b.Run(fmt.Sprintf("%s/pods=%d", w.name, pods), func(b *testing.B) {
				dir, perFile := b.TempDir(), pods
				if w.manyFiles {
					perFile = 1
				}
				for first := 0; first < pods; first += perFile {
					w.input.write(b, filepath.Join(dir, fmt.Sprintf("%08d.yaml", first)), first, perFile)
				}
				// The output ends with a summary of whole thousands, or with the last Pod's row.
				complete := regexp.MustCompile(fmt.Sprintf(`pass"?: \d+0000\b|orders-%08d`, pods-1))
				for b.Loop() {
					var out tail
					used := run(b, &out, program, append([]string{"apply", policies, "-r", dir}, w.flags...)...)
					if !complete.Match(out.last) {
						b.Fatalf("not every Pod was judged: %s", out.last)
					}
					b.ReportMetric(used.peakMiB, "peak-MiB")
					b.ReportMetric(used.cpu.Seconds(), "cpu-s")
				}
			})
		}
	}
}
