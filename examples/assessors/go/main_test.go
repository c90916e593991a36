package main

import (
	"context"
	"log"
	"os"
)

func Example() {
	dump, err := os.Open("../backups.yaml")
	if err != nil {
		log.Fatal(err)
	}
	if err := run(context.Background(), dump, os.Stdout); err != nil {
		log.Fatal(err)
	}
	// Output:
	// Backup shop/orders is Healthy
	// Backup shop/invoices is Progressing
	// Backup shop/images is Degraded
	// BackupPolicy shop/nightly is Progressing
}
