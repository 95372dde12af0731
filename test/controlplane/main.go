// Command controlplane downloads etcd, kube-apiserver and kubectl unless they
// are cached, and prints their directory. The tests would download them too,
// but go test hides the progress.
package main

import (
	"context"
	"fmt"
	"log"
	"os"

	"sluice.dev/sluice/internal/localcluster"
)

func main() {
	dir, err := localcluster.Programs(context.Background(), os.Stderr)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(dir)
}
