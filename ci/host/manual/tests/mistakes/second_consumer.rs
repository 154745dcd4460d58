use threadbare::channel::mpsc::Receiver;

fn copied(receiver: Receiver<'static, u8>) -> [Receiver<'static, u8>; 2] {
    [receiver.clone(), receiver]
}

fn main() {}
