//! The render thread: culls, draws and uploads each tile, by a graph that is built once.

use heapless::Vec;
use threadbare::{Context, sync::Mutex, task::Graph};

use crate::{
    RHI, TASKS,
    scene::{self, BLACK, PARTICLES, Spot, Sprite, TILES, Tile},
};

/// All that one frame needs. Whoever holds it has it alone.
pub struct Packet {
    pub spots: [Spot; PARTICLES],
    sprite: Sprite,
    /// A graph's tasks share the packet, so each tile has a lock, which is never contended.
    tiles: [Mutex<TileWork>; TILES],
}

struct TileWork {
    visible: Vec<Spot, PARTICLES>,
    pixels: Tile,
}

impl Packet {
    pub const fn new() -> Self {
        Self {
            spots: [Spot::ORIGIN; PARTICLES],
            sprite: [[0; _]; _],
            tiles: [const { Mutex::new(TileWork { visible: Vec::new(), pixels: BLACK[0] }) };
                TILES],
        }
    }

    fn with_tile(&self, cx: &Context, tile: usize, work: impl FnOnce(&mut TileWork)) {
        self.tiles[tile].try_lock(cx, work).expect("the graph orders a tile's tasks");
    }
}

pub struct Renderer {
    pub sprite: Sprite,
    graph: Graph<'static, Packet, { 3 * TILES }, { 2 * TILES }>,
}

impl Renderer {
    pub fn new() -> Self {
        let mut graph = Graph::new();
        for tile in 0..TILES {
            let cull = graph.add("cull", move |packet: &Packet, cx| {
                packet.with_tile(cx, tile, |work| {
                    work.visible.clear();
                    work.visible.extend(scene::cull(&packet.spots, tile));
                });
            });
            let draw = graph.add("draw", move |packet: &Packet, cx| {
                packet.with_tile(cx, tile, |work| {
                    scene::draw(&mut work.pixels, tile, &packet.sprite, &work.visible);
                });
            });
            // The RHI thread borrows each tile as soon as it is drawn, while the workers draw the rest.
            let upload = graph.add_on(&RHI, "upload", move |rhi, packet: &Packet, cx| {
                packet.with_tile(cx, tile, |work| rhi.upload(tile, &work.pixels));
            });
            let fits = "the graph's type has room";
            let [cull, draw, upload] = [cull.expect(fits), draw.expect(fits), upload.expect(fits)];
            graph.order(cull, draw).expect(fits);
            graph.order(draw, upload).expect(fits);
            // Sparks gather near the ground, so the lower tiles take longest and should begin first.
            graph.set_cost(draw, 1 + tile as u32).expect("the node is this graph's");
        }
        Self { sprite: Sprite::default(), graph }
    }

    pub fn draw(&mut self, cx: &Context, packet: &'static mut Packet) {
        packet.sprite = self.sprite;
        // Shielded, so that a frame is never shown half drawn.
        self.graph.run(&cx.shielded(), &TASKS, packet).expect("the RHI thread outlives this one");
        RHI.task()
            .name("present")
            .spawn(cx, |rhi, cx| rhi.present(cx, packet))
            .expect("it outlives this thread");
    }
}
