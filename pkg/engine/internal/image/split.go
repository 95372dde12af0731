package image

import (
	"strings"

	"github.com/distribution/reference"
)

// maxTagLength is the limit of the OCI distribution specification.
const maxTagLength = 128

// parts are a reference as it is written: name:tag@digest.
type parts struct{ name, tag, digest string }

// split reads any reference, as container runtimes do.
func split(text string) (parts, error) {
	parsed, err := reference.Parse(text)
	if err != nil {
		return parts{}, err
	}
	var p parts
	if named, ok := parsed.(reference.Named); ok {
		p.name = named.Name()
	}
	if tagged, ok := parsed.(reference.Tagged); ok {
		p.tag = tagged.Tag()
	}
	if digested, ok := parsed.(reference.Digested); ok {
		p.digest = digested.Digest().String()
	}
	return p, nil
}

// splitPlain gives the result of split for the references that most Pods have, and false for
// any other. The regular expressions of split would take a quarter of a review of images.
func splitPlain(text string) (parts, bool) {
	named, digest, hasDigest := strings.Cut(text, "@")
	host, path, _ := strings.Cut(named, "/")
	path, tag, hasTag := strings.Cut(path, ":")
	hostname, port, hasPort := strings.Cut(host, ":")
	switch {
	case len(named) > reference.RepositoryNameTotalLengthMax,
		!isWords(hostname, ".-"),
		hasPort && (port == "" || strings.Trim(port, "0123456789") != ""),
		!isWords(path, "._-/"),
		hasTag && (len(tag) > maxTagLength || !isWords(tag, "._-")),
		hasDigest && !isSHA256(digest):
		return parts{}, false
	}
	return parts{name: named[:len(host)+len("/")+len(path)], tag: tag, digest: digest}, true
}

// isWords reports whether text is words of small letters and digits, with one separator between any two.
func isWords(text, separators string) bool {
	inWord := false
	for _, c := range text {
		switch {
		case 'a' <= c && c <= 'z', '0' <= c && c <= '9':
			inWord = true
		case inWord && strings.ContainsRune(separators, c):
			inWord = false
		default:
			return false
		}
	}
	return inWord
}

func isSHA256(digest string) bool {
	hex, found := strings.CutPrefix(digest, "sha256:")
	return found && len(hex) == 64 && strings.Trim(hex, "0123456789abcdef") == ""
}
