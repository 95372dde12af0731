package main

import (
	"bytes"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"sync"
)

// The floor is a webhook that reads a review and allows it. It is this program
// again, in a process of its own, so that its CPU time is not the clients'.
const floorFlag = "floor"

// startFloor returns the floor's endpoint, and a function that ends it.
func startFloor() (floor endpoint, stop func() error, err error) {
	self, err := os.Executable()
	if err != nil {
		return floor, nil, err
	}
	cmd := exec.Command(self, "-"+floorFlag)
	cmd.Stderr = os.Stderr
	stdin, inErr := cmd.StdinPipe()
	stdout, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr); err != nil {
		return floor, nil, err
	}
	if err := cmd.Start(); err != nil {
		return floor, nil, err
	}
	stop = func() error { return errors.Join(stdin.Close(), cmd.Wait()) }
	if err := json.NewDecoder(stdout).Decode(&floor); err != nil {
		return floor, nil, errors.Join(fmt.Errorf("read the floor's address: %w", err), stop())
	}
	return floor, stop, nil
}

// serveFloor prints its endpoint, and serves on loopback until standard input ends.
func serveFloor() error {
	server := httptest.NewTLSServer(http.HandlerFunc(allow))
	defer server.Close()
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	if err := json.NewEncoder(os.Stdout).Encode(endpoint{server.URL, certificate, os.Getpid()}); err != nil {
		return err
	}
	_, err := io.Copy(io.Discard, os.Stdin)
	return err
}

var heads = sync.Pool{New: func() any { return new([256]byte) }}

// allow parses nothing: the UID is the request's first field, so it is in the
// body's first bytes. The rest is decrypted and dropped.
func allow(w http.ResponseWriter, r *http.Request) {
	const uidKey, uidLength = `"uid":`, 36 + len(`""`)
	head := heads.Get().(*[256]byte)
	defer heads.Put(head)
	_, headErr := io.ReadFull(r.Body, head[:])
	_, restErr := io.Copy(io.Discard, r.Body)
	_, uid, _ := bytes.Cut(head[:], []byte(uidKey))
	if headErr != nil || restErr != nil || len(uid) < uidLength {
		http.Error(w, "not a review", http.StatusBadRequest)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	fmt.Fprintf(w, `{"apiVersion":"admission.k8s.io/v1","kind":"AdmissionReview","response":{"allowed":true,"uid":%s}}`, uid[:uidLength])
}
