extern "C" {
    fn cudart_version() -> i32;
}

fn main() {
    println!("{}", unsafe { cudart_version() });
}
