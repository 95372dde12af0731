// Package version names the release that a binary was built from.
package version

import "runtime/debug"

// release is set by the linker; see the Makefile.
var release string

// String returns the release given at link time, else the module's version as
// the go command recorded it.
func String() string {
	if release != "" {
		return release
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "unknown"
}
