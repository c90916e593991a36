// Command gitopsctl makes a Kubernetes cluster match a git repository, and says
// beforehand what that will do to the nodes.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/gitopsctl/gitopsctl/cmd/internal/cli"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// The first signal ends the run cleanly; a second one kills it.
	context.AfterFunc(ctx, stop)
	os.Exit(cli.Run(ctx, os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}
