method: protonet
