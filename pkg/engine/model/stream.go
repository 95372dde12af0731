package model

import (
	"context"
	"io"

	"k8s.io/apimachinery/pkg/labels"
)

// Streamer gives objects as the API server's JSON, which the engine parses in a
// fraction of the memory that maps take. Its errors are those of [Cluster].
type Streamer interface {
	// StreamObject is like Cluster.Get, but hands the body of the reply to read.
	StreamObject(ctx context.Context, ref Ref, read func(body io.Reader) error) error
	// StreamList is like Cluster.List, but hands the body of each page to read.
	StreamList(ctx context.Context, ref Ref, selector labels.Selector, size PageSize, read func(body io.Reader) (Page, error)) error
}

// PageSize bounds each page of a list.
type PageSize struct {
	// Objects is the most objects that a page has.
	Objects int64
	// Bytes, unless it is 0, is the most text that a page of several objects has.
	Bytes int64
}

// Page is what a [Streamer] needs to know of a page that has been read.
type Page struct {
	// Items is the number of its objects.
	Items int
	// Continue is its token for the next page, and is empty on the last.
	Continue string
}

// Reserving returns a reader that calls reserve with the size of each part of body
// that it has read, and stops at its error. See [Call.Reserve].
func Reserving(body io.Reader, reserve func(bytes int) error) io.Reader {
	return reservingReader{body, reserve}
}

type reservingReader struct {
	body    io.Reader
	reserve func(bytes int) error
}

func (r reservingReader) Read(buffer []byte) (int, error) {
	n, err := r.body.Read(buffer)
	if refusal := r.reserve(n); refusal != nil {
		return 0, refusal
	}
	return n, err
}
