# A Rails site in one file, with a database, a template, JSON and one slow method. Puma serves it.

require 'active_record/railtie'
require 'action_controller/railtie'
require 'action_view/railtie'

ENV['DATABASE_URL'] = 'sqlite3:shop.sqlite3?reaping_frequency=0'

class Shop < Rails::Application
  config.root = Dir.pwd
  config.cache_classes = config.eager_load = true
  config.secret_key_base = 'none'
  config.hosts.clear
  config.logger = Logger.new(nil)
  config.log_level = :warn
  routes.append do
    get '/orders', to: 'orders#index'
    get '/orders/:id', to: 'orders#show', as: :order
  end
end
Shop.initialize!

ActiveRecord::Base.connection.create_table(:orders, force: true) do |table|
  table.string :name
  table.integer :price
  table.timestamps
end

class Order < ActiveRecord::Base
  validates :name, presence: true
end
200.times { |n| Order.create!(name: "order number #{n}", price: n * 7919 % 97) }

class OrdersController < ActionController::Base
  PAGE = <<~ERB.freeze
    <table><% @orders.each do |order| %>
    <tr><td><%= link_to order.name.titleize, order_path(order) %>
    <td><%= number_to_currency order.price %><% end %></table>
  ERB

  include Rails.application.routes.url_helpers
  helper Rails.application.routes.url_helpers

  def index
    @orders = Order.where('price >= ?', 20).order(:name).limit(10)
    find_duplicates(Array.new(300) { |n| n * 7919 % 1009 })
    render inline: PAGE
  end

  def show
    render json: Order.where('id >= ?', params[:id]).limit(20)
  end

  private

  def find_duplicates(items)
    duplicates = []
    items.each_with_index do |item, at|
      other = 0
      other += 1 until items[other] == item
      duplicates << item if other != at
    end
    duplicates
  end
end

run Shop
