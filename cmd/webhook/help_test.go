package main

import (
	"regexp"
	"slices"
	"testing"

	"github.com/spf13/pflag"
)

// maxCommonFlags keeps --help short enough to be read from top to bottom.
const maxCommonFlags = 65

// shownFlags returns the names of the flags that a help text describes.
func shownFlags(help string) []string {
	var names []string
	for _, match := range regexp.MustCompile(`(?m)^ {6}--([a-z-]+)`).FindAllStringSubmatch(help, -1) {
		names = append(names, match[1])
	}
	return names
}

func TestEveryFlagIsInOneGroup(t *testing.T) {
	flags := new(options).flagSet()
	listed := map[string]int{}
	for _, group := range flagGroups {
		for _, name := range slices.Concat(group.common, group.advanced) {
			listed[name]++
			if flags.Lookup(name) == nil {
				t.Errorf("the group %q lists --%s, which is no flag", group.title, name)
			}
		}
	}
	flags.VisitAll(func(f *pflag.Flag) {
		if listed[f.Name] != 1 {
			t.Errorf("--%s is in flagGroups %d times, want once", f.Name, listed[f.Name])
		}
	})
}

func TestHelpIsShort(t *testing.T) {
	shown := shownFlags(helpText(new(options).flagSet(), false))
	if len(shown) > maxCommonFlags {
		t.Errorf("--help shows %d flags, want at most %d", len(shown), maxCommonFlags)
	}
	if !slices.Contains(shown, "help-all") {
		t.Errorf("--help does not lead to --help-all: it shows %q", shown)
	}
}

func TestHelpAllShowsEveryFlag(t *testing.T) {
	flags := new(options).flagSet()
	shown := shownFlags(helpText(flags, true))
	flags.VisitAll(func(f *pflag.Flag) {
		if !slices.Contains(shown, f.Name) {
			t.Errorf("--help-all lacks --%s", f.Name)
		}
	})
}
