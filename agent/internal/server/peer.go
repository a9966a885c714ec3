package server

import (
	"errors"
	"net"
)

func peerUID(conn *net.UnixConn) (uid int, err error) {
	raw, err := conn.SyscallConn()
	if err != nil {
		return -1, err
	}
	controlErr := raw.Control(func(fd uintptr) { uid, err = socketPeerUID(int(fd)) })
	if err = errors.Join(controlErr, err); err != nil {
		return -1, err
	}
	return uid, nil
}
