package main

import (
	"crypto/rand"
	"io"
	"net"
	"os"
	"sync/atomic"
	"time"
)

const daemonSocket = "/run/machine-config-daemon.sock"

// serveDaemon is the process in the daemon's pod. The simulator does the daemon's work, but only while this process answers
// on its socket with an ID, which it does while it can open a connection to the API server.
func serveDaemon(apiServer string) error {
	if err := os.RemoveAll(daemonSocket); err != nil {
		return err
	}
	listener, err := net.Listen("unix", daemonSocket)
	if err != nil {
		return err
	}
	var connected atomic.Bool
	go func() {
		for range time.Tick(200 * time.Millisecond) {
			connection, err := net.DialTimeout("tcp", apiServer, time.Second)
			connected.Store(err == nil && connection.Close() == nil)
		}
	}()
	for id := rand.Text(); ; {
		connection, err := listener.Accept()
		if err != nil {
			return err
		}
		if connected.Load() {
			_, _ = io.WriteString(connection, id) // The simulator soon asks again.
		}
		_ = connection.Close()
	}
}
