//go:build linux

package machine

import (
	"context"
	"io"
	"net"
	"net/url"

	"k8s.io/client-go/tools/clientcmd"
)

// LoadBalancer leads from the nodes' network to an API server on the host's loopback. It is not for concurrent use.
type LoadBalancer struct {
	// Address is where nodes connect, and Kubeconfig leads there.
	Address    string
	Kubeconfig []byte

	backend string
	stop    func()
}

// NewLoadBalancer starts one for the API server that a kubeconfig names.
func (*Host) NewLoadBalancer(kubeconfig string) (*LoadBalancer, error) {
	config, err := clientcmd.LoadFromFile(kubeconfig)
	if err != nil {
		return nil, err
	}
	cluster := config.Clusters[config.Contexts[config.CurrentContext].Cluster]
	server, err := url.Parse(cluster.Server)
	if err != nil {
		return nil, err
	}
	b := &LoadBalancer{Address: net.JoinHostPort(Gateway, server.Port()), backend: server.Host}
	cluster.Server, cluster.TLSServerName = "https://"+b.Address, server.Hostname()
	if b.Kubeconfig, err = clientcmd.Write(*config); err != nil {
		return nil, err
	}
	return b, b.Start()
}

// Start ends an outage.
func (b *LoadBalancer) Start() error {
	listener, err := net.Listen("tcp", b.Address)
	if err != nil {
		return err
	}
	running, cancel := context.WithCancel(context.Background())
	b.stop = func() { cancel(); _ = listener.Close() }
	go func() {
		for front, err := listener.Accept(); err == nil; front, err = listener.Accept() {
			go b.forward(running, front)
		}
	}()
	return nil
}

// Stop begins an outage: it closes the connections that are open, and refuses new ones.
func (b *LoadBalancer) Stop() { b.stop() }

func (b *LoadBalancer) forward(running context.Context, front net.Conn) {
	defer func() { _ = front.Close() }()
	back, err := net.Dial("tcp", b.backend)
	if err != nil {
		return
	}
	defer func() { _ = back.Close() }()
	// Whichever side ends, and for whatever reason, the other is closed.
	open, end := context.WithCancel(running)
	go func() { _, _ = io.Copy(back, front); end() }()
	go func() { _, _ = io.Copy(front, back); end() }()
	<-open.Done()
}
