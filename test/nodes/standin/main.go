// Command standin stands in for the programs that a test node lacks. It is the program that it is called as.
package main

import (
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
)

func main() {
	var err error
	switch name := filepath.Base(os.Args[0]); name {
	case "machine-config-daemon":
		err = serveDaemon(os.Getenv("API_SERVER"))
	case "rpm-ostree":
		err = rpmOstree(os.Args[1:])
	case "pause":
		ended := make(chan os.Signal, 1)
		signal.Notify(ended, syscall.SIGTERM)
		<-ended
	default:
		err = fmt.Errorf("nothing stands in for %s", name)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "error:", err)
		os.Exit(1)
	}
}
