// Command controlplane downloads etcd, kube-apiserver, kubectl and helm unless
// they are cached, and prints the directory of the first three. The tests would
// download them too, but go test hides the progress.
package main

import (
	"context"
	"fmt"
	"log"
	"os"

	"sluice.dev/sluice/test/localcluster"
)

func main() {
	dir, err := localcluster.Programs(context.Background(), os.Stderr)
	if err != nil {
		log.Fatal(err)
	}
	if _, err := localcluster.Helm(context.Background(), os.Stderr); err != nil {
		log.Fatal(err)
	}
	fmt.Println(dir)
}
